"""Builds environments on Flatland's generated maps."""

from typing import Any

from ..bridge.generation import build_rail_env
from ..switch_env import ASyncSwitchEnv

__all__ = ["build_rail_env", "build_standard_async_env"]


def build_standard_async_env(
    height: int = 30, width: int = 30, max_num_cities: int = 3, num_trains: int = 6, **options: Any
) -> ASyncSwitchEnv:
    """An `ASyncSwitchEnv` on a generated map. It takes the options of both that class and `build_rail_env`."""
    names = options.keys() & {"observer", "reward_func", "departures", "render_mode", "skip_forced"}
    env_options = {name: options.pop(name) for name in names}
    return ASyncSwitchEnv(build_rail_env(height, width, max_num_cities, num_trains, **options), **env_options)
