"""Pictures of episodes: frames, GIFs, time-distance diagrams and the replay page.

Nothing else in `switchfl` imports this package until a picture is asked for.
"""

from .animation import save_gif
from .env_renderer import EnvRenderer
from .map_picture import MapPicture
from .replay_page import save_page
from .time_distance import save_time_distance

__all__ = ["EnvRenderer", "MapPicture", "save_gif", "save_page", "save_time_distance"]
