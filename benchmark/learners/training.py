"""The training loop: step, validate, keep the best, and save so that a kill loses only the last seconds."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from switchfl import Scenario

from ..errors import UserError
from ..progress import progress_bar
from ..results.ranking import rank_key
from ..results.statistics import figure
from ..routers.checkpoint import Budget, Checkpoint, Training
from .curves import Row
from .learner import Learner, figures_by_task
from .run_folder import RunFolder, Snapshot

ByTask = Mapping[str, Sequence[Scenario]]
_VALIDATED = ("delivered", "deadlocked", "score")


def train(
    learner: Learner,
    validation: ByTask,
    plan: Training,
    folder: str | Path,
    minutes: float | None = None,
    save_seconds: float = 10.0,
) -> Checkpoint:
    """Train for `plan.iterations`, or until `minutes` are spent, and return the best checkpoint.

    If `folder` holds an unfinished run of this plan, that goes on.
    """
    if plan.iterations is None and minutes is None:
        raise UserError("training would never end; set iterations= or minutes=")
    with RunFolder(Path(folder), plan) as run:
        learner.log_to(run.path)
        return _TrainingLoop(learner, validation, run, minutes).train(save_seconds)


def _validation_figures(outcomes: np.recarray) -> dict[str, float]:
    """Means over episodes; `delivered` and `deadlocked` are shares of each episode's trains."""
    return {name: float(figure(outcomes.view(np.recarray), name).mean()) for name in _VALIDATED}


class _TrainingLoop:
    """Takes a run from its start, or from its last save, to its end."""

    def __init__(self, learner: Learner, validation: ByTask, run: RunFolder, minutes: float | None) -> None:
        self.learner, self.validation, self.run, self.plan = learner, validation, run, run.plan
        self.seconds = np.inf if minutes is None else 60 * minutes
        self.rows: list[Row] = []
        self.best: Checkpoint | None = None
        self.earlier, saved = Budget(), run.load()
        self.resumed = saved is not None
        if saved:
            learner.restore(saved.state)
            self.rows, self.best, self.earlier = saved.rows, saved.best, saved.best.training.budget
        self.iteration = self.earlier.iterations
        self.cpu_at_start, self.wall_at_start = time.process_time(), time.monotonic()

    def train(self, save_seconds: float) -> Checkpoint:
        if not self.resumed:
            self._record({}, validate=True)
        saved_at, total = time.monotonic(), self.plan.iterations
        with progress_bar(self.plan.learner, total or 0, "iteration", self.iteration) as bar:
            bar.delay = 0  # Each line written draws the bar, and one that thinks itself unseen is never wiped.
            while self.iteration != total and self._has_time():
                progress = self.iteration / total if total else self._budget().wall_seconds / self.seconds
                figures = self.learner.step(np.random.default_rng([self.plan.seed, self.iteration]), progress)
                self.iteration += 1
                self._record(figures, validate=self.iteration % self.plan.validate_every == 0)
                bar.update()
                if time.monotonic() - saved_at >= save_seconds:
                    self.run.save(self._snapshot())
                    saved_at = time.monotonic()
        if "validation_delivered" not in self.rows[-1]:
            self._validate()
        ended = self._snapshot()
        self.run.save(ended)
        self.run.plot(ended)
        return ended.best

    def _has_time(self) -> bool:
        """Whether the time left would do for the longest of the latest iterations, and a last validation."""
        latest = [row["wall_seconds"] for row in self.rows[1:][-self.plan.validate_every - 1 :]]
        return self._budget().wall_seconds + np.diff(latest).max(initial=0) < self.seconds

    def _record(self, figures: Row, validate: bool) -> None:
        self.rows.append({name: float(value) for name, value in figures.items()} | {"iteration": self.iteration})
        if validate:
            self._validate()
        self.rows[-1] |= self._budget().model_dump(exclude={"iterations"})

    def _validate(self) -> None:
        weights = {name: np.array(array) for name, array in self.learner.weights().items()}
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise UserError(f"training diverged by iteration {self.iteration}: some weights are not finite")
        outcomes = self.learner.play([scenario for scenarios in self.validation.values() for scenario in scenarios])
        tasks = [task for task, scenarios in self.validation.items() for _ in scenarios]
        figures, by_task = _validation_figures(outcomes), figures_by_task(tasks, outcomes)
        self.rows[-1] |= {f"validation_{name}": value for name, value in (figures | by_task).items()}
        improved = self.best is None or _rank(figures) < _rank(self.best.training.validation)
        if improved:
            reached = self.plan.model_copy(update={"iteration": self.iteration, "validation": figures})
            self.best = Checkpoint(weights, reached)
        self.run.say(
            f"iteration {self.iteration}: {figures['delivered']:.1%} delivered, {figures['deadlocked']:.1%} deadlocked,"
            f" score {figures['score']:.3f}{_weakest(by_task)}{' (best)' if improved else ''}"
        )

    def _budget(self) -> Budget:
        return Budget(
            iterations=self.iteration,
            cpu_seconds=self.earlier.cpu_seconds + time.process_time() - self.cpu_at_start,
            wall_seconds=self.earlier.wall_seconds + time.monotonic() - self.wall_at_start,
        )

    def _snapshot(self) -> Snapshot:
        assert self.best is not None
        # Running a finished command again must not add to its budget.
        budget = self.earlier if self.resumed and self.iteration == self.earlier.iterations else self._budget()
        best = Checkpoint(self.best.arrays, self.best.training.model_copy(update={"budget": budget}))
        return Snapshot(self.learner.state(), best, self.rows)


def _weakest(by_task: Row) -> str:
    """A mean can hide a task that fails."""
    if len(by_task) < 2:
        return ""
    name, share = min(by_task.items(), key=lambda item: item[1])
    return f"; least on {name.partition('/')[2]}, {share:.0%}"


def _rank(figures: dict[str, float]) -> tuple[float, float]:
    return rank_key(figures["delivered"], figures["score"])
