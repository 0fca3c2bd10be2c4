"""Means, intervals and paired comparisons. Tasks are the strata of every bootstrap."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .schema import EpisodeRecord, Interval, Means, Summary

RESAMPLES = 2_000
_PER_TRAIN = ("delivered", "on_time", "deadlocked", "never_departed", "delay")
_FIGURES = tuple(Means.__annotations__)
_RANKED = [_FIGURES.index("delivered"), _FIGURES.index("score")]
_VALUES_PER_BATCH = 200_000  # bounds the memory of resampling


def figure(episode: EpisodeRecord, name: str) -> float:
    """A figure as it is averaged: counts of trains, and the delay, are divided by the episode's trains."""
    return getattr(episode, name) / (episode.trains if name in _PER_TRAIN else 1)


def summarise(episodes: Sequence[EpisodeRecord]) -> Summary:
    from scipy import stats

    def statistics(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values.mean(axis=-1), stats.trim_mean(values[_RANKED], 0.25, axis=-1)])

    values = np.array([[figure(episode, name) for episode in episodes] for name in _FIGURES])
    tasks, names = _by_task(episodes), (*_FIGURES, "delivered_iqm", "score_iqm")
    seconds = sum(episode.time_per_decision * episode.choices for episode in episodes)
    return Summary(
        **dict(zip(names, statistics(values).tolist(), strict=True)),
        intervals=dict(zip(names, _intervals(values, tasks, statistics), strict=False)),
        episodes=len(episodes),
        failed=sum(episode.failure is not None for episode in episodes),
        time_per_decision=seconds / max(sum(episode.choices for episode in episodes), 1),
        tasks={
            task: Means(**dict(zip(_FIGURES, values[:, columns].mean(axis=-1).tolist(), strict=True)))
            for task, columns in tasks.items()
        },
    )


class Difference(NamedTuple):
    """The first router's figure minus the second's. `p_value` is that of a two-sided sign-flip test."""

    mean: float
    interval: Interval | None
    higher: int
    equal: int
    lower: int
    p_value: float


def paired_difference(first: Sequence[EpisodeRecord], second: Sequence[EpisodeRecord], name: str) -> Difference:
    """Compare two routers on the same episodes, in the same order."""
    from scipy import stats

    gaps = np.array([figure(one, name) - figure(other, name) for one, other in zip(first, second, strict=True)])
    intervals = _intervals(gaps[None], _by_task(first), lambda values: values.mean(axis=-1))
    p_value = 1.0
    if np.count_nonzero(gaps) > 1:
        test = stats.permutation_test([gaps[gaps != 0]], np.mean, permutation_type="samples", **_resampling(len(gaps)))
        p_value = float(test.pvalue)
    higher, equal, lower = (int(outcome.sum()) for outcome in (gaps > 0, gaps == 0, gaps < 0))
    return Difference(float(gaps.mean()), intervals[0] if intervals else None, higher, equal, lower, p_value)


def _by_task(episodes: Sequence[EpisodeRecord]) -> dict[str, list[int]]:
    tasks = defaultdict(list)
    for number, episode in enumerate(episodes):
        tasks[episode.task].append(number)
    return tasks


def _intervals(
    values: np.ndarray, tasks: dict[str, list[int]], statistics: Callable[[np.ndarray], np.ndarray]
) -> list[Interval]:
    """A 95% percentile interval for each statistic of `values` (figures x episodes); none for a single episode."""
    from scipy import stats

    # One episode shows no spread, so tasks with a single one are pooled.
    strata = [columns for columns in tasks.values() if len(columns) > 1]
    singles = [columns[0] for columns in tasks.values() if len(columns) == 1]
    if len(singles) > 1:
        strata.append(singles)
    elif strata:
        strata[-1] = strata[-1] + singles
    else:
        return []
    low, high = stats.bootstrap(
        [values[:, columns] for columns in strata],
        lambda *samples, axis: statistics(np.concatenate(samples, axis)),
        n_resamples=RESAMPLES,
        axis=-1,
        method="percentile",
        **_resampling(values.shape[-1]),
    ).confidence_interval
    return list(zip(low.tolist(), high.tolist(), strict=True))


def _resampling(episodes: int) -> dict:
    return {"vectorized": True, "batch": max(_VALUES_PER_BATCH // episodes, 1), "rng": np.random.default_rng(0)}
