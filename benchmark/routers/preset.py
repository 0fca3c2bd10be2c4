"""Ten hand-set weights for the exit scorer: a baseline, and a start for learners."""

import numpy as np

from switchfl.compiled_router import CompiledRouter
from switchfl.lookahead import SHARED, Exit, LookaheadObserver, Shared

from .checkpoint import Checkpoint, Training, feature_names
from .exit_scorer import INPUTS, exit_scorer

PRESET = "preset"


def preset_checkpoint() -> Checkpoint:
    """Keep to the usual route, never face a train, and depart only onto a quiet route."""
    running, departing = bypass = np.zeros((2, INPUTS), np.float32)
    running[SHARED + np.array([Exit.OPEN, Exit.USUAL, Exit.EXTRA_COST, Exit.HEAD_ON])] = 1, 0.5, -4, -2.5
    departing[SHARED + np.array([Exit.OPEN, Exit.HEAD_ON, Exit.ONCOMING, Exit.STANDING_AHEAD])] = 2, -3, -1.5, -1.5
    departing[[Shared.HOPELESS, Shared.DENSITY]] = -4, -2
    arrays = {"hidden": np.zeros((INPUTS, 0), np.float32), "output": np.zeros(0, np.float32), "bypass": bypass}
    training = Training(
        learner=PRESET, observer=LookaheadObserver.__name__, features=feature_names(LookaheadObserver())
    )
    return Checkpoint(arrays, training, PRESET)


def preset() -> CompiledRouter:
    return exit_scorer(preset_checkpoint().arrays)
