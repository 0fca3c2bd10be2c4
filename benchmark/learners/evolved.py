"""Evolution strategies over the exit scorer, played inside the engine."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from switchfl import Scenario
from switchfl.compiled_router import CompiledRouter
from switchfl.lookahead import LookaheadObserver
from switchfl.simulation.holding import LEARNING_HOLD

from ..routers.checkpoint import Arrays, Checkpoint
from ..routers.exit_scorer import INPUTS, exit_scorer, scorer_weights
from ..routers.preset import preset_checkpoint
from .learner import Learner, TrainingSet

_MOMENTUM, _VARIANCE_DECAY = 0.8, 0.99
_SIZE_BIAS = 0.75


class Evolved(Learner):
    """Each iteration plays `pairs` mirrored perturbations and takes one Adam step along their differences.

    Both halves of a pair play the same scenarios: as many from one task as make up `train_ticks`,
    and at least one. Fitness is the share delivered plus the score. `noise` is the perturbation of
    the bypass, and the hidden layer gets `hidden_noise` times that. The learning rate is in units
    of the noise, and falls linearly to a tenth.
    """

    observer = LookaheadObserver()
    default_hold = LEARNING_HOLD

    def __init__(
        self,
        course: TrainingSet,
        units: PositiveInt = 8,
        pairs: PositiveInt = 48,
        train_ticks: PositiveInt = 20_000,
        noise: PositiveFloat = 0.3,
        hidden_noise: PositiveFloat = 0.3,
        learning_rate: PositiveFloat = 0.25,
    ) -> None:
        super().__init__(course)
        course.require_cpu("evolved")
        self._pairs, self._train_ticks, self._learning_rate = pairs, train_ticks, learning_rate
        self._start = _first_weights(
            course.warm_start or preset_checkpoint(), units, np.random.default_rng(course.seed)
        )
        self._noise = np.concatenate(
            [
                np.full(array.size, noise * (1 if name == "bypass" else hidden_noise))
                for name, array in self._start.items()
            ]
        )
        self._state = {name: np.zeros(len(self._noise)) for name in ("offset", "mean", "variance")}
        self._state["steps"] = np.zeros(1)
        self._tasks = list(course.tasks.values())

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        directions = rng.standard_normal((self._pairs, len(self._noise)))
        batches = [self._draw_batch(rng) for _ in directions]
        offsets = self._state["offset"] + np.stack([directions, -directions], axis=1).reshape(-1, len(self._noise))
        with ThreadPoolExecutor(self.course.threads) as pool:
            played = pool.map(self._play_at, offsets, [batch for batch in batches for _ in range(2)])
            delivered, score = np.array(list(played)).T
        fitness = delivered + score
        gains = fitness[0::2] - fitness[1::2]
        # The root keeps one gridlocked episode from drowning out the other pairs.
        gradient = np.sign(gains) * np.sqrt(np.abs(gains)) @ directions / self._pairs
        self._adam_step(gradient, self._learning_rate * (1 - 0.9 * progress))
        return {"delivered": float(delivered.mean()), "score": float(score.mean())}

    def _adam_step(self, gradient: np.ndarray, learning_rate: float) -> None:
        state = self._state
        state["steps"] += 1
        state["mean"] += (1 - _MOMENTUM) * (gradient - state["mean"])
        state["variance"] += (1 - _VARIANCE_DECAY) * (gradient**2 - state["variance"])
        spread = np.sqrt(state["variance"] / (1 - _VARIANCE_DECAY ** state["steps"])) + 1e-9
        mean = state["mean"] / (1 - _MOMENTUM ** state["steps"])
        state["offset"] += learning_rate * mean / spread

    def _draw_batch(self, rng: np.random.Generator) -> list[Scenario]:
        task = rng.choice(len(self._tasks), p=self.course.task_shares(_SIZE_BIAS))
        scenarios, count = self._tasks[task], max(int(self._train_ticks / self.course.train_ticks[task]), 1)
        return [scenarios[index] for index in rng.integers(len(scenarios), size=count)]

    def _play_at(self, offset: np.ndarray, batch: list[Scenario]) -> tuple[float, float]:
        outcomes = self.course.play(batch, exit_scorer(self._weights_at(offset)), threads=1)
        return (outcomes.delivered / outcomes.trains).mean(), outcomes.score.mean()

    def _weights_at(self, offset: np.ndarray) -> Arrays:
        parts = np.split(offset * self._noise, np.cumsum([array.size for array in self._start.values()])[:-1])
        return {
            name: (array + part.reshape(array.shape)).astype(np.float32)
            for (name, array), part in zip(self._start.items(), parts, strict=True)
        }

    def weights(self) -> Arrays:
        return self._weights_at(self._state["offset"])

    def state(self) -> Arrays:
        return {name: array.copy() for name, array in self._state.items()}

    def restore(self, state: Arrays) -> None:
        self._state = {name: state[name].copy() for name in self._state}

    def router(self) -> CompiledRouter:
        return exit_scorer(self.weights())


def _first_weights(start: Checkpoint, units: int, rng: np.random.Generator) -> Arrays:
    """A start with no hidden layer gets a silent one."""
    weights = scorer_weights(start)
    start.check_observer(Evolved.observer)
    if len(weights["output"]):
        return weights
    return weights | {
        "hidden": rng.normal(0, 0.4, (INPUTS, units)).astype(np.float32),
        "output": np.zeros(units, np.float32),
    }
