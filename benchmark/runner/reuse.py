"""Decides whether episodes that are on disk are what the present router plays."""

import itertools
from collections.abc import Callable, Mapping

from ..errors import UserError
from ..results.folder import MAX_LOG_BYTES, StoredResult, log_name
from ..results.schema import EpisodeRecord
from .episodes import Played
from .inputs import first_changed
from .run_folder import ADVICE, RunFolder
from .workers import Workers

_REPLAYED_SECONDS = 2.0
_REPLAYED_SHARE = 0.02
_MOST_BATCHES = 50
_REPEATED_BATCHES = 3

Records = Mapping[int, EpisodeRecord]
Logs = Callable[[int], bytes]


def reuse_finished(stored: StoredResult, folder: RunFolder, batches: list[list[int]], workers: Workers) -> bool:
    """Whether the result stands. If episodes failed, as on a timeout, the others are kept for the run to resume."""

    def log(number: int) -> bytes:
        return stored.logs.read(log_name(number), MAX_LOG_BYTES)

    records = dict(enumerate(stored.result.episodes))
    if cause := why_stale(records, log, folder.inputs(finished=True), batches, workers):
        raise UserError(f"{folder.path} holds the result of another run, as {cause}; {ADVICE}")
    if not stored.result.summary.failed:
        folder.discard_unfinished()
        return True
    for number, record in records.items():
        folder.keep(number, Played(record, log(number)), workers.inputs.digests)
    return False


def why_stale(
    records: Records, log: Logs, inputs: Mapping[str, str], batches: list[list[int]], workers: Workers
) -> str | None:
    """None if the episodes may be kept. Their `inputs` then count as this run's.

    Playing some again notices what no file's digest shows: a native reader, a variable, an installed library.
    """
    if path := first_changed(inputs):
        return f"{path} has changed since"
    if (number := _first_difference(_sample(records, batches), log, workers)) is not None:
        return f"the router now plays episode {number} ({records[number].label}) differently"
    workers.inputs.digests.update(inputs)
    return None


def is_repeatable(records: Records, log: Logs, batches: list[list[int]], workers: Workers) -> bool:
    """Whether the router that has just played these episodes plays the quickest of them the same way again."""
    return _first_difference(_sample(records, batches)[:_REPEATED_BATCHES], log, workers) is None


def _first_difference(batches: list[list[int]], log: Logs, workers: Workers) -> int | None:
    for batch in batches:
        for number, played in list(workers.play([batch], 1)):  # to the end, so that no worker is left busy
            if played.log != log(number):
                return number
    return None


def _sample(records: Records, batches: list[list[int]]) -> list[list[int]]:
    """The quickest batches, without their failed episodes. There is at least one if any episode is left."""
    seconds = {number: each.time_per_decision * each.choices for number, each in records.items() if not each.failure}
    played = filter(None, ([number for number in batch if number in seconds] for batch in batches))
    costs = sorted((sum(seconds[number] for number in batch), batch) for batch in played)[:_MOST_BATCHES]
    budget = max(_REPLAYED_SECONDS, _REPLAYED_SHARE * sum(seconds.values()))
    affordable = sum(total <= budget for total in itertools.accumulate(cost for cost, _ in costs))
    return [batch for _, batch in costs[: max(affordable, 1)]]
