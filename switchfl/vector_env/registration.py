"""The id by which `gymnasium.make_vec` makes a `VectorSwitchEnv`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode

from ..scenario import Scenario
from .env import VectorSwitchEnv

GYMNASIUM_ID = "SwitchFL-v1"
_MAP_SEED, _TIMETABLES = 4242, 32  # a map of no shipped suite


def _make(scenarios: Scenario | Sequence[Scenario] | None = None, **options: Any) -> VectorSwitchEnv:
    """Next-step autoreset is Gymnasium's default, and the only one that all of its wrappers take."""
    options.setdefault("autoreset_mode", AutoresetMode.NEXT_STEP)
    return VectorSwitchEnv(_small_scenarios() if scenarios is None else scenarios, **options)


def _small_scenarios() -> list[Scenario]:
    from ..bridge.generation import build_rail_env
    from ..bridge.kept_map import KeptMap

    kept = KeptMap(build_rail_env(30, 30, max_num_cities=3, num_trains=6, seed=_MAP_SEED))
    return [kept.scenario(seed) for seed in range(_TIMETABLES)]


gymnasium.register(GYMNASIUM_ID, vector_entry_point=f"{__name__}:_make")
