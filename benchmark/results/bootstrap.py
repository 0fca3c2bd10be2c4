"""The intervals that results of format 1 hold, so that those can be verified. No table shows them."""

from collections.abc import Sequence

import numpy as np

from .schema import EpisodeRecord, Interval
from .statistics import FIGURES, INTERQUARTILE, by_task, figures

_RESAMPLES = 2_000
_VALUES_PER_BATCH = 200_000  # bounds the memory of resampling


def bootstrap_intervals(episodes: Sequence[EpisodeRecord]) -> dict[str, Interval]:
    """Percentile intervals, stratified by task. Tasks with a single episode are pooled."""
    from scipy import stats

    def statistics(*samples: np.ndarray, axis: int) -> np.ndarray:
        values = np.concatenate(samples, axis)
        trimmed = values[[FIGURES.index(name) for name in INTERQUARTILE.values()]]
        return np.concatenate([values.mean(axis=-1), stats.trim_mean(trimmed, 0.25, axis=-1)])

    tasks, values = by_task(episodes).values(), np.array([figures(episodes, name) for name in FIGURES])
    strata = [columns for columns in tasks if len(columns) > 1]
    singles = [columns[0] for columns in tasks if len(columns) == 1]
    if len(singles) > 1:
        strata.append(singles)
    elif strata:
        strata[-1] = strata[-1] + singles
    else:
        return {}
    low, high = stats.bootstrap(
        [values[:, columns] for columns in strata],
        statistics,
        n_resamples=_RESAMPLES,
        axis=-1,
        method="percentile",
        vectorized=True,
        batch=max(_VALUES_PER_BATCH // len(episodes), 1),
        rng=np.random.default_rng(0),
    ).confidence_interval
    return dict(zip((*FIGURES, *INTERQUARTILE), zip(low.tolist(), high.tolist(), strict=True), strict=True))
