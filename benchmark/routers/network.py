"""Feed-forward policies that run inside the engine, without torch.

An `mlp` gives the three actions' scores from the observation. An `exits` network gives one exit's score against 0 for
STOP. It scores exit 1 with the same weights, on the observation with the two exits' features exchanged.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from switchfl.compiled import Bundle, aligned_zeros, inlined, kernel, lowest_bit, nonzero_bits, on_stack, table
from switchfl.compiled_router import CompiledRouter
from switchfl.engine.rng import random_below
from switchfl.engine.state import ACTIONS, STOP, Rng
from switchfl.observer import CompiledObserver

from ..errors import UserError
from .checkpoint import Arrays, Checkpoint, feature_names

OUTPUTS = {"mlp": ACTIONS, "exits": 1}
_BLOCK = 64  # units whose sums stay in registers
_SUMS = np.zeros(_BLOCK, np.float32)
_SIDES = 2**24


class Network(Bundle):
    """The hidden layers' weights lie in blocks of units, one block after another, each ending with its biases."""

    hidden: Annotated[np.ndarray, table(np.float32, 2)]
    widths: Annotated[np.ndarray, table(np.int64)]  # of the input and each hidden layer, in whole blocks
    output: Annotated[np.ndarray, table(np.float32, 2)]  # outputs x (units and a bias)
    views: Annotated[np.ndarray, table(np.int64, 2)]  # for each pass: the order in which it reads the observation
    values: Annotated[np.ndarray, table(np.float32, 2)]  # scratch: the input and each hidden layer, padded with zeros
    scores: Annotated[np.ndarray, table(np.float32)]  # of the three actions; after `sample`, their chances
    dice: Rng


@dataclass(frozen=True)
class Layers:
    """A network's arrays as `Network` holds them, which many worlds can share."""

    hidden: np.ndarray
    widths: np.ndarray
    output: np.ndarray
    views: np.ndarray

    @classmethod
    def of(cls, weights: Mapping[str, np.ndarray], observer: CompiledObserver) -> "Layers":
        """From `weight0`, `bias0`, `weight1` and so on, with each weight as outputs x inputs."""
        widths, blocks = [observer.size], []
        *inner, last = (_with_bias(weights, number) for number in range(len(weights) // 2))
        for layer in inner:
            padded = _padded(layer, widths[-1], len(layer) + -len(layer) % _BLOCK)
            blocks += [padded[first : first + _BLOCK].T for first in range(0, len(padded), _BLOCK)]
            widths.append(len(padded))
        views = [np.arange(observer.size), exchanged_exits(observer)] if len(last) == 1 else [np.arange(observer.size)]
        hidden = aligned_zeros((sum(map(len, blocks)), _BLOCK), np.float32)  # so that no load spans two cache lines
        return cls(
            np.concatenate([hidden[:0], *blocks], out=hidden),
            np.array(widths, np.int64),
            _padded(last, widths[-1], len(last)),
            np.array(views, np.int64),
        )

    def network(self, dice: Rng) -> Network:
        room = -(-self.widths.max() // _BLOCK) * _BLOCK
        values = aligned_zeros((len(self.widths), room), np.float32)
        return Network(**vars(self), values=values, scores=np.zeros(ACTIONS, np.float32), dice=dice)


def _with_bias(weights: Mapping[str, np.ndarray], number: int) -> np.ndarray:
    return np.column_stack([weights[f"weight{number}"], weights[f"bias{number}"]])


def _padded(layer: np.ndarray, inputs: int, outputs: int) -> np.ndarray:
    padded = np.zeros((outputs, inputs + 1), np.float32)
    padded[: len(layer), : layer.shape[1] - 1], padded[: len(layer), -1] = layer[:, :-1], layer[:, -1]
    return padded


def exchanged_exits(observer: CompiledObserver) -> np.ndarray:
    """The order of features in which each `exit0_NAME` has changed places with its `exit1_NAME`."""
    places = {name: place for place, name in enumerate(feature_names(observer))}
    other = {"exit0": "exit1", "exit1": "exit0"}
    partners = [other.get(name[:5], name[:5]) + name[5:] for name in places]
    if partners == list(places) or not places.keys() >= set(partners):
        raise UserError(
            f"the exits network needs features in pairs, as exit0_NAME and exit1_NAME, which {type(observer).__name__} "
            "does not have; choose network=mlp"
        )
    return np.array([places[name] for name in partners])


def network_router(weights: Mapping[str, np.ndarray], observer: CompiledObserver, sampled: bool) -> CompiledRouter:
    layers = Layers.of(weights, observer)
    return CompiledRouter(sample if sampled else best_action, observer, lambda world: layers.network(world.dice))


def layer_weights(checkpoint: Checkpoint, inputs: int) -> Arrays:
    """The layers of a checkpoint, checked to fit together."""
    weights, last = {}, max(len(checkpoint.arrays) // 2 - 1, 0)
    for number in range(last + 1):
        outputs = OUTPUTS[checkpoint.training.network or "exits"] if number == last else None
        weight = weights[f"weight{number}"] = checkpoint.array(f"weight{number}", (outputs, inputs))
        inputs = len(weight)
        weights[f"bias{number}"] = checkpoint.array(f"bias{number}", (inputs,))
    return weights


@inlined
def _run_block(network: Network, row: int, inputs: np.ndarray, count: int, sums: np.ndarray) -> None:
    """Most features and units are zero, and cost nothing."""
    for unit in range(_BLOCK):
        sums[unit] = network.hidden[row + count, unit]
    for first in range(0, count, _BLOCK):
        active = nonzero_bits(inputs, first)
        while active:
            index, active = first + lowest_bit(active), active & (active - 1)
            value = inputs[index]
            for unit in range(_BLOCK):
                sums[unit] += value * network.hidden[row + index, unit]


@inlined
def _run(observation: np.ndarray, view: int, network: Network, sums: np.ndarray) -> None:
    """Sums are taken in a fixed order, with no fused operations, so every machine gets the same scores."""
    widths, values, row = network.widths, network.values, 0
    for feature in range(widths[0]):
        values[0, feature] = observation[network.views[view, feature]]
    for layer in range(1, len(widths)):
        for first_unit in range(0, widths[layer], _BLOCK):
            _run_block(network, row, values[layer - 1], widths[layer - 1], sums)
            for unit in range(_BLOCK):
                values[layer, first_unit + unit] = max(sums[unit], np.float32(0))
            row += widths[layer - 1] + 1
    last, count = values[len(widths) - 1], widths[len(widths) - 1]
    for output in range(len(network.output)):
        score = network.output[output, count]
        for first in range(0, count, _BLOCK):
            active = nonzero_bits(last, first)
            while active:
                unit, active = first + lowest_bit(active), active & (active - 1)
                score += last[unit] * network.output[output, unit]
        network.scores[view + output] = score


@kernel
def best_action(observation: np.ndarray, mask: np.ndarray, network: Network) -> int:
    """The allowed action with the highest score, and the first of equal ones."""
    sums, scores = on_stack(_SUMS), network.scores
    scores[STOP] = 0
    for view in range(len(network.views)):
        if mask[view] or len(network.views) == 1:
            _run(observation, view, network, sums)
    best = STOP
    for exit in (1, 0):
        if mask[exit] and scores[exit] >= scores[best]:
            best = exit
    return best


@kernel
def sample(observation: np.ndarray, mask: np.ndarray, network: Network) -> int:
    """An allowed action, drawn by the softmax of the scores."""
    chances, total = network.scores, np.float32(0)
    action = best_action(observation, mask, network)
    highest = chances[action]
    for each in range(ACTIONS):
        chances[each] = np.exp(chances[each] - highest) if mask[each] else 0
        total += chances[each]
    left = (random_below(network.dice, _SIDES) + 0.5) / _SIDES
    for each in range(ACTIONS):
        chances[each] /= total
        if 0 < left <= chances[each]:
            action = each
        left -= chances[each]
    return action
