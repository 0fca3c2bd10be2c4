"""Means, intervals and paired comparisons, of one run or of a run for each training seed."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .intervals import (
    Sampling,
    Spread,
    interquartile_mean,
    share_interval,
    spread_over_seeds,
    t_interval,
    t_test,
    winsorised,
)
from .schema import EpisodeRecord, Interval, Means, Summary

FIGURES = ("delivered", "on_time", "deadlocked", "never_departed", "score", "delay", "decisions", "unforced_stops")
INTERQUARTILE = {"delivered_iqm": "delivered", "score_iqm": "score"}
_SHARES = ("delivered", "on_time", "deadlocked", "never_departed")
_VALUES_PER_BATCH = 200_000  # bounds the memory of flipping signs

Run = Sequence[EpisodeRecord]
Twins = Sequence[Hashable] | None
"""A label for each episode, as from `FrozenSuite.twins`."""


def figure(episode: EpisodeRecord | np.recarray, name: str) -> Any:
    """A figure as it is averaged: counts of trains, and the delay, are divided by the episode's trains.

    The outcomes of several episodes give an array.
    """
    return getattr(episode, name) / (episode.trains if name in (*_SHARES, "delay") else 1)


def figures(episodes: Run, name: str) -> np.ndarray:
    return np.array([figure(episode, name) for episode in episodes])


def by_task(episodes: Run) -> dict[str, list[int]]:
    tasks = defaultdict(list)
    for number, episode in enumerate(episodes):
        tasks[episode.task].append(number)
    return tasks


def summarise(episodes: Run, twins: Twins = None) -> Summary:
    return summarise_seeds([episodes], twins)


def summarise_seeds(runs: Sequence[Run], twins: Twins = None) -> Summary:
    """All runs played the same episodes. With several, the intervals also cover the choice of training seeds."""
    values = {name: _table(runs, name) for name in FIGURES}
    everything = [episode for run in runs for episode in run]
    seconds = sum(episode.time_per_decision * episode.choices for episode in everything)
    centres = {name: float(values[name].mean()) for name in FIGURES}
    centres |= {name: interquartile_mean(values[of]) for name, of in INTERQUARTILE.items()}
    return Summary(
        **centres,
        intervals=_intervals(centres, values, runs[0], twins),
        episodes=len(everything),
        failed=sum(episode.failure is not None for episode in everything),
        time_per_decision=seconds / max(sum(episode.choices for episode in everything), 1),
        tasks={
            task: Means(**{name: float(values[name][:, columns].mean()) for name in FIGURES})
            for task, columns in by_task(runs[0]).items()
        },
    )


class Difference(NamedTuple):
    """The first router's figure minus the second's. The counts are of episodes, and `p_value` is two-sided."""

    mean: float
    interval: Interval | None
    higher: int
    equal: int
    lower: int
    p_value: float


def paired_difference(first: Sequence[Run], second: Sequence[Run], name: str, twins: Twins = None) -> Difference:
    """Compare two routers, each with a run for every training seed, on the same episodes in the same order."""
    sides, sampling = (_table(first, name), _table(second, name)), Sampling([each.task for each in first[0]], twins)
    gaps = (sides[0].mean(axis=0) - sides[1].mean(axis=0)).round(12)
    mean, of_seeds = float(gaps.mean()), [spread for side in sides for spread in spread_over_seeds(side)]
    spreads: list[Spread] = sampling.spreads(gaps) + of_seeds if sampling.shows_spread else []
    # Flipping episodes' signs would take the training seeds as given.
    p_value = t_test(mean, spreads) if of_seeds and spreads else _sign_flip_test(np.bincount(sampling.draws, gaps))
    higher, equal, lower = (int(outcome.sum()) for outcome in (gaps > 0, gaps == 0, gaps < 0))
    return Difference(mean, t_interval(mean, spreads) if spreads else None, higher, equal, lower, p_value)


def _table(runs: Sequence[Run], name: str) -> np.ndarray:
    """Seeds by episodes."""
    return np.array([figures(run, name) for run in runs])


def _intervals(
    centres: dict[str, float], values: dict[str, np.ndarray], episodes: Run, twins: Twins
) -> dict[str, Interval]:
    sampling, intervals = Sampling([episode.task for episode in episodes], twins), {}
    trains = sum(episode.trains for episode in episodes)
    for name, centre in centres.items() if sampling.shows_spread else ():
        of = INTERQUARTILE.get(name, name)
        table, kept = winsorised(values[of]) if name in INTERQUARTILE else (values[of], 1.0)
        spreads = sampling.spreads(table.mean(axis=0), kept) + spread_over_seeds(table)
        is_bounded = of in _SHARES or (of == "score" and 0 <= values[of].min() <= values[of].max() <= 1)
        intervals[name] = share_interval(centre, spreads, trains) if is_bounded else t_interval(centre, spreads)
    return intervals


def _sign_flip_test(gaps: np.ndarray) -> float:
    from scipy import stats

    if len(gaps := gaps[gaps.round(12) != 0]) < 2:
        return 1.0
    batch, rng = max(_VALUES_PER_BATCH // len(gaps), 1), np.random.default_rng(0)
    test = stats.permutation_test([gaps], np.mean, permutation_type="samples", vectorized=True, batch=batch, rng=rng)
    return float(test.pvalue)
