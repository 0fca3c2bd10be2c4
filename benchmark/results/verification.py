"""Replays a result's logs and recomputes its figures. Anything amiss raises a `UserError` with the cause."""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from switchfl import Scenario
from switchfl.recording.replay import BadLog, replay
from switchfl.support.cores import thread_count

from ..errors import UserError
from ..progress import progress_bar
from ..routers.interface import track_of
from ..suites import FrozenSuite
from ..suites.frozen import EpisodeKey
from .bootstrap import bootstrap_intervals
from .folder import StoredResult, log_name
from .intervals import DIGITS
from .provenance import library_versions
from .schema import REPLAYABLE, EpisodeRecord
from .statistics import summarise

# Another SciPy or NumPy may resample differently. This is several times that noise, as a share of the width.
_RESAMPLING_NOISE = 0.15
_KEPT_SCENARIOS = 400


def verify_result(stored: StoredResult, whole_suite: bool = False) -> None:
    """Without `whole_suite`, a result may leave out tasks, but no episode of a task that it has."""
    result = stored.result
    stored.check_rules()
    _check_episodes(stored, whole_suite)
    if result.router.track != track_of(result.router.observer):
        raise UserError(f"the observer {result.router.observer!r} does not belong to the {result.router.track} track")
    if sorted(stored.logs.names()) != sorted(map(log_name, range(len(result.episodes)))):
        raise UserError(f"the log is damaged: it does not hold exactly the {len(result.episodes)} episodes")
    with progress_bar("replaying", len(result.episodes), "episode") as bar:
        for number, record in enumerate(result.episodes):
            scenario = _scenario(stored.frozen, record.key)
            try:
                _check_figures(record, scenario, result.suite.departures, stored.choices(number, scenario))
            except BadLog as error:
                raise UserError(f"episode {number} ({record.label}): {error}") from None
            bar.update()
    _check_summary(stored)


def referee_result(stored: StoredResult, sample: int | None = None, workers: int | None = None) -> int:
    """Play a verified result in stock Flatland too. Returns the number of episodes that it agreed on.

    A `sample` is drawn, by the log's hash, from the quarter of the episodes that Flatland plays fastest.
    """
    import joblib

    episodes = stored.result.episodes
    numbers = [number for number, record in enumerate(episodes) if record.failure is None]
    numbers.sort(key=lambda number: episodes[number].trains * episodes[number].ticks)
    if sample is not None:
        quick = numbers[: max(len(numbers) // 4, sample)]
        numbers = np.random.default_rng(int(stored.result.log_hash, 16)).permutation(quick)[:sample].tolist()
    parallel = joblib.Parallel(thread_count(workers, len(numbers) // 8), backend="loky", return_as="generator")
    jobs = (joblib.delayed(_disagreement)(*stored.episode(number), episodes[number].score) for number in numbers)
    with progress_bar("stock Flatland", len(numbers), "episode") as bar:
        for number, disagreement in zip(numbers, parallel(jobs), strict=True):
            if disagreement:
                raise UserError(f"episode {number} ({episodes[number].label}): {disagreement}")
            bar.update()
    return len(numbers)


def _disagreement(scenario: Scenario, departures: str, choices: np.ndarray, score: float) -> str | None:
    from switchfl.bridge.referee import Disagreement, referee

    try:
        outcome = referee(scenario, replay(scenario, departures, choices, keep_train_actions=True).train_actions)
    except Disagreement as error:
        return f"stock Flatland disagrees: {error}"
    return None if _close(outcome.score, score) else f"stock Flatland scores {outcome.score}, not {score}"


@functools.lru_cache(_KEPT_SCENARIOS)
def _scenario(frozen: FrozenSuite, key: EpisodeKey) -> Scenario:
    """Preparing a scenario costs more than replaying it, and a suite's entries share theirs."""
    return frozen.scenario(key)


def _check_episodes(stored: StoredResult, whole_suite: bool) -> None:
    claimed, expected = [record.key for record in stored.result.episodes], stored.frozen.manifest.episodes
    counts, tasks = Counter(claimed), {key.task for key in claimed}
    if repeated := [key for key, count in counts.items() if count > 1]:
        raise UserError(f"repeated episode: {repeated[0].label} is listed {counts[repeated[0]]} times")
    known = set(expected)
    if foreign := [key for key in claimed if key not in known]:
        raise UserError(f"wrong scenario: {foreign[0].label} with hash {foreign[0].scenario:.12} is not in the suite")
    if missing := [key for key in expected if key.task in tasks and key not in counts]:
        raise UserError(f"missing episode: {missing[0].label} is not listed")
    if whole_suite and (left_out := sorted({key.task for key in expected} - tasks)):
        raise UserError(f"partial suite: it lacks {', '.join(left_out)}; an entry needs every task")
    if claimed != [key for key in expected if key.task in tasks]:
        raise UserError("the episodes are not in the suite's order")


def _check_figures(record: EpisodeRecord, scenario: Scenario, departures: str, choices: np.ndarray) -> None:
    if record.failure:
        true, source = EpisodeRecord.failed(record, len(scenario.trains), record.failure), "a failed episode counts"
    else:
        true, source = EpisodeRecord.of(record, replay(scenario, departures, choices).outcome()), "its log gives"
    for name in REPLAYABLE:
        if not _close(getattr(record, name), getattr(true, name)):
            raise BadLog(f"its {name} is given as {getattr(record, name)}, but {source} {getattr(true, name)}")


def _check_summary(stored: StoredResult) -> None:
    result = stored.result
    summary = summarise(result.episodes, stored.twins)
    if is_bootstrapped := result.format_version == 1:
        summary = summary.model_copy(update={"intervals": bootstrap_intervals(result.episodes)})
    claimed, true = dict(_flattened(result.summary.model_dump())), dict(_flattened(summary.model_dump()))
    if odd := claimed.keys() ^ true.keys():
        raise UserError(f"the summary {'lacks' if min(odd) in true else 'has a stray'} {'.'.join(min(odd)):.200}")
    same_resampling = all(
        result.provenance.libraries.get(name) == library_versions()[name] for name in ("numpy", "scipy")
    )
    for path, value in true.items():
        slack = 0.0
        if path[0] == "intervals" and not is_bootstrapped:
            slack = 1.5 * 10**-DIGITS
        elif path[0] == "intervals" and not same_resampling:
            low, high = summary.intervals[path[1]]
            slack = _RESAMPLING_NOISE * (high - low)
        if not _close(claimed[path], value, slack):
            raise UserError(
                f"the summary's {'.'.join(path)} is given as {claimed[path]}, but the episodes give {value}"
            )


def _flattened(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], float]]:
    if isinstance(value, tuple):
        value = dict(zip(("low", "high"), value, strict=True))
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flattened(inner, (*path, key))
    else:
        yield path, value


def _close(first: float, second: float, slack: float = 0) -> bool:
    """Equal but for the order of a sum."""
    return math.isclose(first, second, rel_tol=1e-13, abs_tol=1e-13 + slack)
