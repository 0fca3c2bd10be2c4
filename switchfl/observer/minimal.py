"""Observers for routers that need little."""

import numpy as np

from ..compiled import kernel
from ..engine.state import UNREACHABLE, World
from ..engine.timing import moves_by_exit
from .base import CompiledObserver


@kernel
def observe_distances(world: World, out: np.ndarray) -> int:
    for exit in range(2 * (world.entry >= 0)):
        out[exit] = moves_by_exit(world, world.trains[world.train], world.entry, exit)
    return 0


class BlindObserver(CompiledObserver):
    """No observation, for routers that need only the mask."""

    size = 0


class DistanceObserver(CompiledObserver):
    """The moves to the train's target by each exit, or 2^30 where there is no way."""

    size, low, high = 2, 0, UNREACHABLE
    function = staticmethod(observe_distances)
