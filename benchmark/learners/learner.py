"""What the training loop asks of a learner, and what it gives in return."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from switchfl import Scenario, rollout
from switchfl.compiled_router import CompiledRouter
from switchfl.observer import CompiledObserver
from switchfl.simulation.holding import NO_HOLD, Hold

from ..errors import UserError
from ..routers.checkpoint import Arrays, Checkpoint, NetworkKind

Share = Annotated[float, Field(ge=0, le=1)]
_MIDDLING_TRAIN_TICKS = 60_000


@dataclass(frozen=True)
class TrainingSet:
    """All that a learner may learn from. `tasks` holds each task's training scenarios."""

    tasks: dict[str, list[Scenario]]
    departures: str = "automatic"
    seed: int = 0
    device: str = "cpu"
    threads: int = 1
    warm_start: Checkpoint | None = None
    hold: Hold = NO_HOLD

    @property
    def scenarios(self) -> list[Scenario]:
        return [scenario for scenarios in self.tasks.values() for scenario in scenarios]

    @cached_property
    def train_ticks(self) -> np.ndarray:
        """For each task, the mean of its scenarios' trains times their horizons: a measure of the work to play one."""
        return np.array([np.mean([len(each.trains) * each.horizon for each in task]) for task in self.tasks.values()])

    def task_shares(self, size_bias: float) -> np.ndarray:
        """How often to play each task. A large one teaches no more per episode than a middling one, and costs more."""
        shares = np.maximum(self.train_ticks, _MIDDLING_TRAIN_TICKS) ** -size_bias
        return shares / shares.sum()

    def draw_episodes(
        self, trains: int, size_bias: float, rng: np.random.Generator
    ) -> tuple[list[str], list[Scenario]]:
        """Scenarios with at least this many trains in all, and the task of each."""
        names, bounds, tasks, scenarios = list(self.tasks), self.task_shares(size_bias).cumsum(), [], []
        bounds /= bounds[-1]
        while trains > 0:
            tasks.append(names[bounds.searchsorted(rng.random(), "right")])  # as `rng.choice` does, but quicker
            scenarios.append(self.tasks[tasks[-1]][rng.integers(len(self.tasks[tasks[-1]]))])
            trains -= len(scenarios[-1].trains)
        return tasks, scenarios

    def play(self, scenarios: Sequence[Scenario], router: CompiledRouter, threads: int | None = None) -> np.recarray:
        """`switchfl.rollout` under this training set's departures and hold."""
        return rollout(scenarios, router, threads=threads or self.threads, departures=self.departures, hold=self.hold)

    def require_cpu(self, learner: str) -> None:
        """For a learner that plays inside the compiled engine."""
        if self.device != "cpu":
            raise UserError(f"{learner} runs on the CPU, not on {self.device!r}")


def figures_by_task(tasks: Sequence[str], outcomes: np.ndarray) -> dict[str, float]:
    """The mean share delivered in each task's episodes, as `delivered/TASK`."""
    shares, names = outcomes["delivered"] / outcomes["trains"], np.array(tasks)
    return {f"delivered/{task}": float(shares[names == task].mean()) for task in dict.fromkeys(tasks)}


class Learner(ABC):
    """Built as `Learner(course, **settings)`, with the settings of its `conf/learner` file.

    A killed run resumes to the same result if `step` depends on nothing but its arguments, the
    course and `state()`. Raise `UserError` for a setting, a device or a warm start that does not fit.
    """

    observer: CompiledObserver
    default_hold = NO_HOLD  # the course's, unless the user sets `hold=`
    network: NetworkKind | None = None
    sampled = False

    def __init__(self, course: TrainingSet) -> None:
        self.course = course

    @abstractmethod
    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        """Learn for one iteration, of a few seconds at most, and return figures for the learning curve.

        `rng` is made from the seed and the iteration's number. `progress` is the share of iterations done.
        """

    @abstractmethod
    def weights(self) -> Arrays:
        """What the router needs: the arrays of a checkpoint."""

    @abstractmethod
    def state(self) -> Arrays:
        """All that `step` changes: weights, optimiser moments, buffers."""

    @abstractmethod
    def restore(self, state: Arrays) -> None:
        """Take up a `state()` that a learner with the same course and settings gave."""

    def log_to(self, folder: Path) -> None:  # noqa: B027  # most learners keep no files of their own
        """Called once the run's folder is locked, before anything is restored or learned."""

    def router(self) -> CompiledRouter:
        """The present policy, compiled. A learner that has none overrides `play` instead."""
        raise NotImplementedError(f"{type(self).__name__} must define router() or play()")

    def play(self, scenarios: Sequence[Scenario]) -> np.recarray:
        """Play each scenario once with the present policy. The records are those of `switchfl.rollout`."""
        return self.course.play(scenarios, self.router())
