"""95% intervals of means over episodes, by Student's t. Tasks are the strata, and twin episodes count as one draw."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .schema import Interval

DIGITS = 6  # so that every machine and SciPy gives the same
_TRIMMED = 0.25
_NO_VARIANCE = 1e-24  # what rounding leaves of equal values


class Spread(NamedTuple):
    """An independent part of a mean's variance, and the degrees of freedom of that estimate."""

    variance: float
    freedom: float


class Sampling:
    """How the episodes were drawn. Those with equal `twins` were not drawn apart; by default all were."""

    def __init__(self, tasks: Sequence[str], twins: Sequence[Hashable] | None = None) -> None:
        self.draws = _numbered(range(len(tasks)) if twins is None else twins)
        self._strata = _numbered(_strata(tasks, self.draws.tolist()))
        self._draws_in_stratum = np.bincount(np.unique([self._strata, self.draws], axis=1)[0])
        # Tasks that share their draws give one estimate of variance between them.
        self._block_of_draw = _numbered(self._strata[np.unique(self.draws, return_index=True)[1]].tolist())

    @property
    def shows_spread(self) -> bool:
        return bool(self._draws_in_stratum.min() > 1)

    def spreads(self, values: np.ndarray, kept: float = 1) -> list[Spread]:
        """Of the mean of `values`, which has one for each episode. `kept` is the share that is not winsorised."""
        means = np.bincount(self._strata, values) / np.bincount(self._strata)
        unbiasing = np.sqrt(self._draws_in_stratum / (self._draws_in_stratum - 1))
        errors = np.bincount(self.draws, (values - means[self._strata]) * unbiasing[self._strata]) / len(values)
        variances, draws = np.bincount(self._block_of_draw, errors**2), np.bincount(self._block_of_draw)
        return list(map(Spread, variances.tolist(), np.maximum(draws * kept - 1, 1).tolist()))


def spread_over_seeds(table: np.ndarray) -> list[Spread]:
    """Of the mean of a table of seeds by episodes. One seed shows none."""
    seeds = len(table)
    return [Spread(float(table.mean(axis=1).var(ddof=1)) / seeds, seeds - 1)] if seeds > 1 else []


def interquartile_mean(values: np.ndarray) -> float:
    cut = int(_TRIMMED * values.size)
    return float(np.sort(values, axis=None)[cut : values.size - cut].mean())


def winsorised(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Values whose mean varies as the interquartile mean does, as in Yuen's test, and the share that it keeps."""
    cut, ordered = int(_TRIMMED * values.size), np.sort(values, axis=None)
    kept = 1 - 2 * cut / values.size
    return values.clip(ordered[cut], ordered[-1 - cut]) / kept, kept


def t_interval(mean: float, spreads: Sequence[Spread]) -> Interval:
    margin = _margin(spreads)
    return _rounded(mean - margin, mean + margin)


def share_interval(share: float, spreads: Sequence[Spread], trials: int) -> Interval:
    """Wilson's interval at the same margin, which leans away from 0 and 1 as a share's errors do.

    Episodes that all came out alike show no margin, so it is then that of so many independent `trials`.
    """
    margin = _margin(spreads)
    pull = margin**2 / (share * (1 - share)) if margin and 0 < share < 1 else 1.96**2 / trials
    centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return _rounded((centre - half) / (1 + pull), (centre + half) / (1 + pull))


def t_test(mean: float, spreads: Sequence[Spread]) -> float:
    """The two-sided p-value against a true mean of 0."""
    from scipy.special import stdtr

    variance, freedom = _total(spreads)
    return float(2 * stdtr(freedom, -abs(mean) / np.sqrt(variance))) if variance else float(mean == 0)


def _margin(spreads: Sequence[Spread]) -> float:
    from scipy.special import stdtrit

    variance, freedom = _total(spreads)
    return float(stdtrit(freedom, 0.975) * np.sqrt(variance))


def _total(spreads: Sequence[Spread]) -> Spread:
    """With Satterthwaite's degrees of freedom."""
    variances, freedoms = np.array(spreads).T
    if (variance := variances.sum()) < _NO_VARIANCE:
        return Spread(0, 1)
    return Spread(variance, variance**2 / (variances**2 / freedoms).sum())


def _rounded(low: float, high: float) -> Interval:
    return round(float(low), DIGITS) + 0.0, round(float(high), DIGITS) + 0.0  # adding turns -0.0 into 0.0


def _strata(tasks: Sequence[str], draws: Sequence[int]) -> list[str | None]:
    """One draw shows no spread, so the tasks that have only one are pooled, if need be with another task."""
    draws_in_task = Counter(task for task, _ in set(zip(tasks, draws, strict=True)))
    lone_draws = {draw for task, draw in zip(tasks, draws, strict=True) if draws_in_task[task] == 1}
    pool = None if len(lone_draws) > 1 else next((task for task in tasks if draws_in_task[task] > 1), None)
    return [task if draws_in_task[task] > 1 else pool for task in tasks]


def _numbered(labels: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])
