"""`ASyncSwitchEnv.render()`."""

from typing import Any, cast

import gymnasium
import numpy as np

from ..deadlocks import waits_for
from ..observer.base import Env
from ..recording import sight_trains
from ..scenario import Scenario
from .map_picture import MapPicture


class EnvRenderer:
    """Returns the env's present tick as an image (`rgb_array`), or shows it in a matplotlib window (`human`)."""

    def __init__(self, env: Env) -> None:
        self._env = env
        self._scenario: Scenario | None = None
        self._window: Any = None

    def render(self) -> np.ndarray | None:
        if self._env.render_mode is None:
            gymnasium.logger.warn('render() draws nothing, as the env was made without render_mode="rgb_array"')
            return None
        frame = self._frame()
        if self._env.render_mode == "rgb_array":
            return frame
        self._show(frame)
        return None

    def close(self) -> None:
        if self._window is not None:
            from matplotlib import pyplot

            pyplot.close(self._window)
            self._window = None

    def _frame(self) -> np.ndarray:
        env = self._env
        if env.scenario is not self._scenario:
            self._scenario, self._picture = env.scenario, MapPicture(env.scenario)
        with env.simulation.stuck_trains_marked():
            sightings = sight_trains(env.world)
        return np.array(self._picture.draw(sightings, env.world.tick, waits_for(env.simulation)))

    def _show(self, frame: np.ndarray) -> None:
        from matplotlib import pyplot

        if self._window is None or not pyplot.fignum_exists(self._window.number):
            self._window = pyplot.figure(figsize=(frame.shape[1] / 100, frame.shape[0] / 100), dpi=100)
            axes = self._window.add_axes((0, 0, 1, 1))
            axes.set_axis_off()
            self._image = axes.imshow(frame)
            self._window.show()
        self._image.set_data(frame)
        self._window.canvas.draw_idle()
        self._window.canvas.start_event_loop(1 / cast(int, self._env.metadata["render_fps"]))
