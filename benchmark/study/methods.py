"""A study's runs, grouped by method, and the figures that compare methods."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..leaderboard.curves import read_curves
from ..results import StoredResult, open_result
from ..results.folder import joint_summary
from ..results.schema import Summary
from ..results.statistics import summarise_seeds

_RESAMPLES = 2000


class Trial(NamedTuple):
    """One seed of one method. `swept` has the values that tell it from the study's other methods."""

    name: str
    swept: dict[str, str]
    training: Path
    result: Path


@dataclass(frozen=True)
class Method:
    name: str
    trials: list[Trial]

    @cached_property
    def runs(self) -> list[StoredResult]:
        return [open_result(trial.result) for trial in self.trials]

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """Of each checkpoint's training."""
        return [run.result.model_dump()["router"]["training"]["details"]["checkpoint"] for run in self.runs]

    @cached_property
    def summary(self) -> Summary:
        return joint_summary(self.runs)

    @cached_property
    def on_trained_tasks(self) -> Summary:
        first = self.runs[0]
        numbers = [n for n, episode in enumerate(first.result.episodes) if episode.task in self.records[0]["tasks"]]
        episodes = [[run.result.episodes[number] for number in numbers] for run in self.runs]
        return summarise_seeds(episodes, [first.twins[number] for number in numbers])

    @cached_property
    def shares(self) -> np.ndarray:
        """The mean share delivered, by seed and task."""
        return np.array([[task.delivered for task in run.summary.tasks.values()] for run in self.runs])

    @cached_property
    def curves(self) -> list[dict[str, np.ndarray]]:
        """For each seed, the columns of its learning curves where it was validated. Nothing is spent at the start."""
        curves = []
        for trial in self.trials:
            rows = csv.DictReader(io.StringIO(read_curves(trial.training).decode()))
            validated = [row for row in rows if row["validation_delivered"]]
            curves.append({name: np.array([float(row[name] or 0) for row in validated]) for name in validated[0]})
        return curves


def by_method(trials: Iterable[Trial]) -> list[Method]:
    """Best first."""
    groups: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        if trial not in groups[trial.name]:
            groups[trial.name].append(trial)
    return sorted((Method(*group) for group in groups.items()), key=lambda method: method.summary.rank_key)


class Improvement(NamedTuple):
    probability: float
    low: float
    high: float


def probability_of_improvement(first: np.ndarray, second: np.ndarray) -> Improvement:
    """That a seed of the first beats one of the second on a task, with ties as a half. Both are by seed and task.

    The 95% interval resamples whole seeds, as one policy plays all tasks.
    """
    wins = (np.sign(first[:, None] - second[None]).mean(axis=2) + 1) / 2
    rng = np.random.default_rng(0)
    rows, columns = (rng.integers(seeds, size=(_RESAMPLES, seeds)) for seeds in wins.shape)
    resampled = wins[rows[:, :, None], columns[:, None, :]].mean(axis=(1, 2))
    return Improvement(float(wins.mean()), *np.quantile(resampled, [0.025, 0.975]).tolist())


def performance_profile(shares: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each threshold, the part of all pairs of a seed and a task that deliver more."""
    return (shares.ravel() > thresholds[:, None]).mean(axis=1)
