"""The checkpoint that a training run starts from. `routers.checkpoint` has the format."""

from ..routers.checkpoint import Checkpoint, find
from ..routers.preset import PRESET, preset_checkpoint


def load_start(name: str) -> Checkpoint:
    """The checkpoint that `warm_start=` names: the preset's weights, or whatever `find` finds."""
    return preset_checkpoint() if name == PRESET else Checkpoint.load(find(name))
