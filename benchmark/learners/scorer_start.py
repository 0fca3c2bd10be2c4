"""The weights from which a learner of the exit scorer sets out."""

import numpy as np

from switchfl.lookahead import SHARED, Exit, LookaheadObserver, Shared

from ..routers.exit_scorer import INPUTS, scorer_weights
from .checkpoint import Arrays, Checkpoint


def first_weights(warm_start: Checkpoint | None, units: int, rng: np.random.Generator, preset: bool = True) -> Arrays:
    """The warm start's, or else a silent hidden layer of `units`, and a bypass that is preset or all zeros."""
    if warm_start:
        weights = scorer_weights(warm_start)
        warm_start.check_observer(LookaheadObserver())
        return weights
    return {
        "hidden": rng.normal(0, 0.4, (INPUTS, units)).astype(np.float32),
        "output": np.zeros(units, np.float32),
        "bypass": _preset_bypass() if preset else np.zeros((2, INPUTS), np.float32),
    }


def _preset_bypass() -> np.ndarray:
    """Keep to the usual route, never face a train, and depart only onto a quiet route."""
    running, departing = bypass = np.zeros((2, INPUTS), np.float32)
    running[SHARED + np.array([Exit.OPEN, Exit.USUAL, Exit.EXTRA_COST, Exit.HEAD_ON])] = 1, 0.5, -4, -2.5
    departing[SHARED + np.array([Exit.OPEN, Exit.HEAD_ON, Exit.ONCOMING, Exit.STANDING_AHEAD])] = 2, -3, -1.5, -1.5
    departing[[Shared.HOPELESS, Shared.DENSITY]] = -4, -2
    return bypass
