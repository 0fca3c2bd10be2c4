"""Evolution strategies over the exit scorer, played inside the engine."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from switchfl import Scenario, rollout
from switchfl.compiled_router import CompiledRouter
from switchfl.lookahead import SHARED, Exit, LookaheadObserver, Shared

from ..cli import UserError
from ..routers.exit_scorer import INPUTS, exit_scorer, scorer_weights
from .checkpoint import Arrays
from .learner import Course, Learner

_MOMENTUM, _VARIANCE_DECAY = 0.8, 0.99


def first_weights(units: int, rng: np.random.Generator) -> Arrays:
    """A silent hidden layer, and a preset bypass: keep to the usual route, and never face a train."""
    running, departing = bypass = np.zeros((2, INPUTS), np.float32)
    running[SHARED + np.array([Exit.OPEN, Exit.USUAL, Exit.EXTRA_COST, Exit.HEAD_ON])] = 1, 0.5, -4, -2.5
    departing[SHARED + np.array([Exit.OPEN, Exit.HEAD_ON, Exit.ONCOMING, Exit.STANDING_AHEAD])] = 2, -3, -1.5, -1.5
    departing[[Shared.HOPELESS, Shared.DENSITY]] = -4, -2
    hidden = rng.normal(0, 0.4, (INPUTS, units)).astype(np.float32)
    return {"hidden": hidden, "output": np.zeros(units, np.float32), "bypass": bypass}


class Evolved(Learner):
    """Each iteration plays `pairs` mirrored perturbations and takes one Adam step along their differences.

    Both halves of a pair play the same scenarios: as many from one task as make up `train_ticks`,
    and at least one. Fitness is the share delivered plus the score. `noise` is the perturbation of
    the bypass, and the hidden layer gets `hidden_noise` times that. The learning rate is in units
    of the noise, and falls linearly to a tenth.
    """

    observer = LookaheadObserver()

    def __init__(
        self,
        course: Course,
        units: int = 8,
        pairs: int = 48,
        train_ticks: int = 20_000,
        noise: float = 0.3,
        hidden_noise: float = 0.3,
        learning_rate: float = 0.3,
    ) -> None:
        super().__init__(course)
        if course.device != "cpu":
            raise UserError(f"evolved plays inside the compiled engine, on the CPU; it cannot use {course.device!r}")
        if min(units, pairs, train_ticks, noise, hidden_noise, learning_rate) <= 0:
            raise UserError("every setting of evolved must be above 0")
        self._pairs, self._train_ticks, self._learning_rate = pairs, train_ticks, learning_rate
        fresh = first_weights(units, np.random.default_rng(course.seed))
        self._start = scorer_weights(course.warm_start) if course.warm_start else fresh
        self._noise = np.concatenate(
            [
                np.full(array.size, noise * (1 if name == "bypass" else hidden_noise))
                for name, array in self._start.items()
            ]
        )
        self._state = {name: np.zeros(len(self._noise)) for name in ("offset", "mean", "variance")}
        self._state["steps"] = np.zeros(1)
        self._tasks = list(course.tasks.values())
        # A large task teaches no more per episode than a middling one, at many times the cost.
        self._work = np.array([np.mean([len(each.trains) * each.horizon for each in task]) for task in self._tasks])
        shares = np.maximum(self._work, 60_000) ** -0.75
        self._task_shares = shares / shares.sum()

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        state = self._state
        directions = rng.standard_normal((self._pairs, len(self._noise)))
        batches = [self._draw_batch(rng) for _ in directions]
        offsets = state["offset"] + np.stack([directions, -directions], axis=1).reshape(-1, len(self._noise))
        with ThreadPoolExecutor(self.course.threads) as pool:
            figures = np.array(list(pool.map(self._try, offsets, [batch for batch in batches for _ in range(2)])))
        gains = figures[0::2].sum(axis=1) - figures[1::2].sum(axis=1)
        # The root keeps one gridlocked episode from drowning out the other pairs.
        gradient = np.sign(gains) * np.sqrt(np.abs(gains)) @ directions / self._pairs
        state["steps"] += 1
        state["mean"] += (1 - _MOMENTUM) * (gradient - state["mean"])
        state["variance"] += (1 - _VARIANCE_DECAY) * (gradient**2 - state["variance"])
        spread = np.sqrt(state["variance"] / (1 - _VARIANCE_DECAY ** state["steps"])) + 1e-9
        mean = state["mean"] / (1 - _MOMENTUM ** state["steps"])
        state["offset"] += self._learning_rate * (1 - 0.9 * progress) * mean / spread
        return {"delivered": float(figures[:, 0].mean()), "score": float(figures[:, 1].mean())}

    def _draw_batch(self, rng: np.random.Generator) -> list[Scenario]:
        task = rng.choice(len(self._tasks), p=self._task_shares)
        scenarios, count = self._tasks[task], max(int(self._train_ticks / self._work[task]), 1)
        return [scenarios[index] for index in rng.integers(len(scenarios), size=count)]

    def _try(self, offset: np.ndarray, batch: list[Scenario]) -> tuple[float, float]:
        outcomes = rollout(batch, exit_scorer(self._weights_at(offset)), threads=1, departures=self.course.departures)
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
