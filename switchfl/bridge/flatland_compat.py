"""The only module that imports Flatland, with guards against its side effects.

Importing it takes most of a second, so the rest of the package imports it on first use.
"""

import contextlib
import operator
import random
from collections.abc import Iterator

import numpy as np
from flatland.core.effects_generator import EffectsGenerator, MultiEffectsGeneratorWrapped
from flatland.core.env_observation_builder import DummyObservationBuilder
from flatland.core.transition_map import GridTransitionMap
from flatland.envs.agent_utils import EnvAgent
from flatland.envs.grid.distance_map import DistanceMap
from flatland.envs.line_generators import sparse_line_generator
from flatland.envs.malfunction_effects_generators import IntermediateStopMalfunctionEffectsGenerator as StopDelays
from flatland.envs.malfunction_effects_generators import MalfunctionEffectsGenerator
from flatland.envs.malfunction_generators import (
    NBR_CHACHED_RAND as BREAKDOWN_DRAWS,
)
from flatland.envs.malfunction_generators import (
    FileMalfunctionGen,
    MalfunctionParameters,
    NoMalfunctionGen,
    ParamMalfunctionGen,
)
from flatland.envs.rail_env import RailEnv
from flatland.envs.rail_generators import SparseRailGen, rail_from_grid_transition_map
from flatland.envs.rail_grid_transition_map import RailGridTransitionMap
from flatland.envs.rail_trainrun_data_structures import Waypoint
from flatland.envs.record_steps_effects_generator import RecordStepsEffectsGenerator
from flatland.envs.rewards import BaseDefaultRewards, DefaultRewards, ECML2026Rewards
from flatland.envs.step_utils.speed_counter import SpeedCounter
from flatland.envs.timetable_generators import timetable_generator
from flatland.envs.timetable_utils import Line, Timetable
from flatland.utils import seeding

__all__ = [
    "BREAKDOWN_DRAWS",
    "BaseDefaultRewards",
    "DefaultRewards",
    "DistanceMap",
    "DummyObservationBuilder",
    "ECML2026Rewards",
    "EffectsGenerator",
    "EnvAgent",
    "FileMalfunctionGen",
    "Line",
    "MalfunctionEffectsGenerator",
    "MalfunctionParameters",
    "MultiEffectsGeneratorWrapped",
    "NoMalfunctionGen",
    "ParamMalfunctionGen",
    "RailEnv",
    "RailGridTransitionMap",
    "RecordStepsEffectsGenerator",
    "SparseRailGen",
    "SpeedCounter",
    "StopDelays",
    "Timetable",
    "Waypoint",
    "forget_maps",
    "global_random_state_kept",
    "rail_from_grid_transition_map",
    "random_state",
    "sparse_line_generator",
    "timetable_generator",
]


@contextlib.contextmanager
def global_random_state_kept() -> Iterator[None]:
    """Building or seeding a `RailEnv` reseeds Python's `random` module; this undoes that."""
    state = random.getstate()
    try:
        yield
    finally:
        random.setstate(state)


def random_state(seed: int) -> np.random.RandomState:
    """The generator that `RailEnv.reset(random_seed=seed)` would use. Flatland rejects numpy's integers."""
    if operator.index(seed) < 0:
        raise ValueError(f"a seed must not be negative, but it is {seed}")
    return seeding.np_random(operator.index(seed))[0]


def forget_maps() -> None:
    """Empty the method caches through which Flatland keeps every map and env alive."""
    for cls in (GridTransitionMap, RailGridTransitionMap, *RailEnv.__mro__):
        for member in vars(cls).values():
            if hasattr(member, "cache_clear"):
                member.cache_clear()
