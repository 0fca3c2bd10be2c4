"""The observer that also sees whether an exit would trap the train among the switches."""

import numpy as np

from ..compiled import Bundle, kernel
from ..engine.state import STOP, MaskReason, World
from ..lookahead.scales import squash
from .clearance import Clearance, Way, clears, empty_clearance
from .features import TRAP, Trap
from .observer import DispatchMemory, DispatchObserver

_FIRST_TRAP = DispatchObserver.size
_observe_traffic = DispatchObserver.function


class _Memory(Bundle):
    traffic: DispatchMemory
    clearance: Clearance


@kernel
def _observe(world: World, out: np.ndarray, memory: _Memory) -> int:
    _observe_traffic(world, out, memory.traffic)  # which also clears the rest
    intents, clearance = memory.traffic.intents, memory.clearance
    for exit in range(2):
        if world.closures[exit] == MaskReason.OPEN:
            trap = out[_FIRST_TRAP + exit * TRAP :]
            needs_detour = not clears(world, intents, clearance, exit, Way.DIRECT.value)
            trap[Trap.TANGLE] = squash(max(clearance.count - 1, 0), 3)
            trapped = needs_detour and not clears(world, intents, clearance, exit, Way.ANY.value)
            trap[Trap.NEEDS_DETOUR], trap[Trap.TRAPPED] = needs_detour, trapped
            trap[Trap.SEALED] = trapped and not clears(world, intents, clearance, exit, Way.ONTO_JUNCTION.value)
            trap[Trap.SPRINGS_TRAP] = trapped and (
                world.trains[world.train].node < 0 or clears(world, intents, clearance, STOP, Way.ANY.value)
            )
    return 0


def of_exit_taken(feature: Trap, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """For rows of this observer's vectors: the feature of the exit that each action takes, and 0 for STOP."""
    exits = observations[:, _FIRST_TRAP + feature], observations[:, _FIRST_TRAP + TRAP + feature]
    return np.select([actions == 0, actions == 1], exits)


class ClearanceObserver(DispatchObserver):
    """`DispatchObserver`'s vector, then the `Trap` features of exit 0 and of exit 1."""

    size = _FIRST_TRAP + 2 * TRAP
    features = (
        *DispatchObserver.features,
        *(f"exit{exit}_{feature.name.lower()}" for exit in range(2) for feature in Trap),
    )
    function = staticmethod(_observe)  # type: ignore[assignment]  # it has a memory of its own

    def memory(self, world: World) -> _Memory:  # type: ignore[override]
        return _Memory(traffic=super().memory(world), clearance=empty_clearance(world))
