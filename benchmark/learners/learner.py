"""What the training loop asks of a learner, and what it gives in return."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from switchfl import Scenario, rollout
from switchfl.compiled_router import CompiledRouter
from switchfl.observer import CompiledObserver

from ..cli import UserError
from .checkpoint import Arrays, Checkpoint

Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Course:
    """All that a learner may learn from. `tasks` holds each task's training scenarios."""

    tasks: dict[str, list[Scenario]]
    departures: str = "automatic"
    seed: int = 0
    device: str = "cpu"
    threads: int = 1
    warm_start: Checkpoint | None = None

    @property
    def scenarios(self) -> list[Scenario]:
        return [scenario for scenarios in self.tasks.values() for scenario in scenarios]

    def require_cpu(self, learner: str) -> None:
        """For a learner that plays inside the compiled engine."""
        if self.device != "cpu":
            raise UserError(f"{learner} runs on the CPU, not on {self.device!r}")


class Learner(ABC):
    """Built as `Learner(course, **settings)`, with the settings of its `conf/learner` file.

    A killed run resumes to the same result if `step` depends on nothing but its arguments, the
    course and `state()`. Raise `UserError` for a setting, a device or a warm start that does not fit.
    """

    observer: CompiledObserver

    def __init__(self, course: Course) -> None:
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

    def router(self) -> CompiledRouter:
        """The present policy, compiled. A learner that has none overrides `play` instead."""
        raise NotImplementedError(f"{type(self).__name__} must define router() or play()")

    def play(self, scenarios: Sequence[Scenario]) -> np.recarray:
        """Play each scenario once with the present policy. The records are those of `switchfl.rollout`."""
        return rollout(scenarios, self.router(), threads=self.course.threads, departures=self.course.departures)
