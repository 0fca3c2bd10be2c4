"""A policy's first weights, from a checkpoint."""

import numpy as np

from switchfl.lookahead import LookaheadObserver, Shared
from switchfl.observer import CompiledObserver

from ..errors import UserError
from ..routers.checkpoint import Arrays, Checkpoint
from ..routers.exit_scorer import INPUTS, scorer_weights
from ..routers.network import layer_weights
from .networks import NetworkSettings

_SHARPNESS = 4.0  # an exit scorer's scores were only ever compared, and are too flat to sample from
_UNITS = 64


def first_weights(
    checkpoint: Checkpoint, observer: CompiledObserver, rng: np.random.Generator
) -> tuple[NetworkSettings, Arrays]:
    """A warm start brings its own network."""
    if checkpoint.training.network:
        checkpoint.check_observer(observer)
        weights = layer_weights(checkpoint, observer.size)
    else:
        scorer = scorer_weights(checkpoint)
        checkpoint.check_observer(LookaheadObserver())
        if not isinstance(observer, LookaheadObserver):
            raise UserError(f"{checkpoint.source} needs the lookahead features, which {type(observer).__name__} lacks")
        weights = _as_layers(scorer, observer.size, rng)
    cells = [len(weights[f"bias{number}"]) for number in range(len(weights) // 2 - 1)]
    return NetworkSettings(kind=checkpoint.training.network or "exits", cells=cells), weights


def _as_layers(scorer: Arrays, inputs: int, rng: np.random.Generator) -> Arrays:
    """An `exits` network that acts as the exit scorer does, filled up with random units that have no say yet.

    Each row of the bypass becomes two units, as x = relu(x) - relu(-x). A large weight on `DEPARTING` silences the
    two of the row that does not apply.
    """
    known = len(scorer["output"]) + 4
    weight = rng.normal(0, inputs**-0.5, (max(known, _UNITS), inputs))
    bias, output = np.zeros((2, len(weight)))
    running, departing = scorer["bypass"]
    silence = np.abs(scorer["bypass"]).sum(axis=1).max()
    weight[:known] = 0
    weight[:known, :INPUTS] = [running, -running, departing, -departing, *scorer["hidden"].T]
    weight[:4, Shared.DEPARTING] += silence * np.array([-1, -1, 1, 1])
    bias[2:4] = -silence
    output[:known] = _SHARPNESS * np.array([1, -1, 1, -1, *scorer["output"]])
    layers = {"weight0": weight, "bias0": bias, "weight1": output[None], "bias1": np.zeros(1)}
    return {name: array.astype(np.float32) for name, array in layers.items()}
