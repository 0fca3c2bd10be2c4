"""A short rule that keeps trains out of deadlocks, from `LookaheadObserver` alone."""

import numpy as np

from switchfl.compiled import kernel
from switchfl.compiled_router import CompiledRouter
from switchfl.engine.state import STOP
from switchfl.lookahead import PER_EXIT, SHARED, Exit, LookaheadObserver, Shared

# In the observer's squashed units, and chosen on training scenarios.
_CROWDED = 0.5
_BUSY_ROUTE = 0.4
_SMALL_DETOUR = 0.2
_OUT_OF_PATIENCE = 0.8
_DEADLOCK_HARM = 3


@kernel
def _may_depart(train: np.ndarray, route: np.ndarray) -> bool:
    """Only a train that can still arrive leaves, and only onto a quiet route."""
    quiet = route[Exit.ONCOMING] <= _BUSY_ROUTE and route[Exit.STANDING_AHEAD] <= _BUSY_ROUTE
    safe = not route[Exit.HEAD_ON] and not route[Exit.DEADLOCK_AHEAD]
    return quiet and safe and not train[Shared.HOPELESS] and train[Shared.DENSITY] <= _CROWDED


@kernel
def _may_go_on(train: np.ndarray, route: np.ndarray) -> bool:
    """A train waits rather than face another or go far out of its way, but not for ever."""
    harmless = not route[Exit.HEAD_ON] and route[Exit.EXTRA_COST] <= _SMALL_DETOUR
    return harmless or train[Shared.HELD] >= _OUT_OF_PATIENCE


@kernel
def _decide(observation: np.ndarray, mask: np.ndarray) -> int:
    best, least_harm = STOP, np.inf
    for exit in range(2):
        route = observation[SHARED + exit * PER_EXIT :]
        allowed = _may_depart(observation, route) if observation[Shared.DEPARTING] else _may_go_on(observation, route)
        harm = route[Exit.EXTRA_COST] + route[Exit.HEAD_ON] + _DEADLOCK_HARM * route[Exit.DEADLOCK_AHEAD]
        if mask[exit] and allowed and harm < least_harm:
            best, least_harm = exit, harm
    return best


def lookahead() -> CompiledRouter:
    return CompiledRouter(_decide, LookaheadObserver())
