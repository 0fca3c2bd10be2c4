"""A small compiled network that scores each open exit against 0 for STOP.

An exit's input is the shared lookahead features followed by its own. Its score is

    bypass[departing] . input + output . relu(input @ hidden)

`Exit.OPEN` is 1 for every exit that is scored, so it serves as the bias.
"""

from collections.abc import Mapping
from typing import Annotated

import numpy as np

from switchfl.compiled import Bundle, kernel, table
from switchfl.compiled_router import CompiledRouter
from switchfl.engine.state import STOP
from switchfl.lookahead import PER_EXIT, SHARED, LookaheadObserver, Shared

from ..errors import UserError
from .checkpoint import Checkpoint, TrainedRouter, load_weights

INPUTS = SHARED + PER_EXIT


class _Network(Bundle):
    hidden: Annotated[np.ndarray, table(np.float32, 2)]  # inputs x units
    output: Annotated[np.ndarray, table(np.float32)]  # units
    bypass: Annotated[np.ndarray, table(np.float32, 2)]  # (running, departing) x inputs
    sums: Annotated[np.ndarray, table(np.float32)]  # scratch, for each unit


@kernel
def _score(observation: np.ndarray, exit: int, network: _Network) -> float:
    sums, bypass = network.sums, network.bypass[int(observation[Shared.DEPARTING])]
    score = np.float32(0)
    for unit in range(len(sums)):
        sums[unit] = 0
    for feature in range(INPUTS):
        value = observation[feature if feature < SHARED else feature + exit * PER_EXIT]
        if value != 0:
            score += value * bypass[feature]
            weights = network.hidden[feature]
            for unit in range(len(sums)):
                sums[unit] += value * weights[unit]
    for unit in range(len(sums)):
        score += max(sums[unit], np.float32(0)) * network.output[unit]
    return float(score)


@kernel
def _best_action(observation: np.ndarray, mask: np.ndarray, network: _Network) -> int:
    best, best_score = STOP, 0.0
    for exit in range(2):
        score = _score(observation, exit, network) if mask[exit] else 0.0
        if score > best_score:
            best, best_score = exit, score
    return best


def exit_scorer(weights: Mapping[str, np.ndarray]) -> CompiledRouter:
    """The router for the arrays `hidden`, `output` and `bypass`."""
    hidden, output, bypass = (np.array(weights[name], np.float32, order="C") for name in ("hidden", "output", "bypass"))
    if hidden.shape != (INPUTS, len(output)) or bypass.shape != (2, INPUTS):
        raise ValueError(f"hidden must be {INPUTS} x {len(output)} and bypass 2 x {INPUTS}")
    return CompiledRouter(
        _best_action,
        LookaheadObserver(),
        lambda world: _Network(hidden=hidden, output=output, bypass=bypass, sums=np.zeros_like(output)),
    )


def scorer_weights(checkpoint: Checkpoint) -> dict[str, np.ndarray]:
    """The three arrays of a checkpoint, checked."""
    if "bypass" not in checkpoint.arrays:
        raise UserError(f"{checkpoint.source} is from {checkpoint.training.learner!r:.60}, which has no such network")
    output = checkpoint.array("output", (None,))
    hidden, bypass = checkpoint.array("hidden", (INPUTS, len(output))), checkpoint.array("bypass", (2, INPUTS))
    return {"hidden": hidden, "output": output, "bypass": bypass}


def trained_scorer(learner: str, checkpoint: str | None = None) -> TrainedRouter:
    """The router of a learner's checkpoint, by default the shipped one."""
    loaded = load_weights(learner, LookaheadObserver(), checkpoint)
    router = exit_scorer(scorer_weights(loaded))
    return TrainedRouter(router.function, router.observer, router.memory, hold=loaded.training.hold, checkpoint=loaded)
