"""One run: a router on a suite, from its settings to its stored result."""

import hashlib
import itertools
import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, JsonValue

from switchfl.support.cores import thread_count

from ..documents import Cores, Document, Tasks, UserPath
from ..own_code import joint_digest
from ..progress import ProgressBar, progress_bar
from ..results.provenance import provenance
from ..results.schema import Count, EpisodeRecord, Result, SuiteFacts
from ..results.statistics import summarise
from ..suites import load_any_suite, shipped_suites
from ..suites.frozen import EpisodeKey
from ..suites.task import Split
from .reuse import is_repeatable, reuse_finished, why_stale
from .run_folder import RunFolder
from .workers import RunSpec, Workers

_FAILURES_SHOWN = 3


class RunSettings(Document):
    """The options of `conf/run.yaml`."""

    suite: str | dict[str, Any] = Field(
        examples=["SUITE"],
        description="a name below, or your own YAML file; suite=files needs suite.path=FILE_OR_FOLDER",
    )
    router: dict[str, JsonValue] = Field(
        examples=["ROUTER"], description="a name below, FILE.py:NAME, MODULE.NAME, or your own YAML file"
    )
    out: UserPath | None = Field(
        None, examples=["FOLDER"], description="where the result goes; a new folder under runs/ by default"
    )
    tasks: Tasks = None
    split: Split = Field("test", description="or validation or training; validation if a sweep tunes the router")
    fresh_seed: Count | None = Field(None, examples=["N"], description="new scenarios from the suite's recipe")
    seed: Count = Field(0, description="for the router's random numbers; an entry needs 0")
    workers: Cores = None
    timeout: float = Field(600, gt=0, le=10**6, description="seconds that one episode may take")
    overwrite: bool = Field(False, description="replace the result in out")


def run(settings: RunSettings, router_name: str, label: str, working_folder: Path | None = None) -> tuple[Path, Result]:
    """Play, or resume, and return the folder and the result. `label` names the folder if `out` does not."""
    whole_suite = load_any_suite(settings.suite)
    suite = whole_suite.select(settings.tasks)
    frozen = suite.freeze(settings.workers, settings.fresh_seed, settings.split)
    keys, made_with = suite.episodes_in(frozen), provenance(suite.rules)
    spec = RunSpec(router_name, settings.router, suite, frozen, keys, settings.seed, settings.timeout, working_folder)
    with Workers(spec) as workers:
        router, digest, batch_size, _ = workers.router_info
        identity = [frozen.hash, [key.task for key in keys], router.model_dump(), digest, settings.seed]
        identity.append(made_with.model_dump(exclude={"hardware"}))
        fingerprint, batches = hashlib.sha256(json.dumps(identity).encode()).hexdigest(), _batches(keys, batch_size)
        with RunFolder.claim(settings.out, label, fingerprint) as folder:
            stored = None if settings.overwrite else folder.finished()
            if stored and reuse_finished(stored, folder, batches, workers):
                _tell(f"{folder.path} already holds this run's result; overwrite=true plays it again.")
                return folder.path, stored.result
            records = _resume(folder, batches, workers)
            episodes = _play(workers, batches, records, folder, settings.workers, f"{router_name} on {suite.name}")
            result = Result(
                suite=SuiteFacts(
                    name=suite.name,
                    version=suite.version,
                    hash=frozen.hash,
                    departures=suite.departures,
                    shipped=frozen.shipped,
                    shipped_recipe=whole_suite in shipped_suites().values(),
                    split=settings.split,
                    fresh_seed=settings.fresh_seed,
                    notes=frozen.manifest.notes,
                ),
                router=router.model_copy(update={"digest": joint_digest([digest, *workers.inputs.digests.values()])}),
                seed=settings.seed,
                repeatable=is_repeatable(dict(enumerate(episodes)), folder.log, batches, workers),
                provenance=made_with,
                fingerprint=fingerprint,
                summary=summarise(episodes, frozen.twins(keys)),
                log_hash=folder.write_logs(len(keys), frozen),
                episodes=episodes,
            )
            folder.finish(result)
    return folder.path, result


def _resume(folder: RunFolder, batches: list[list[int]], workers: Workers) -> dict[int, EpisodeRecord]:
    kept = folder.unfinished()
    if kept and (cause := why_stale(kept, folder.log, folder.inputs(finished=False), batches, workers)):
        _tell(f"Starting {folder.path} again, as {cause}.")
        kept = {}
    if kept:
        _tell(f"Resuming {folder.path}: {len(kept)} of {sum(map(len, batches))} episodes are done.")
    else:
        folder.discard_unfinished()
    return kept


def _play(
    workers: Workers,
    batches: list[list[int]],
    records: dict[int, EpisodeRecord],
    folder: RunFolder,
    count: int | None,
    description: str,
) -> list[EpisodeRecord]:
    """Play the episodes that `records` lacks."""
    episodes, failures = sum(map(len, batches)), 0
    # Suites end with their largest tasks. Playing those first lets the workers finish together.
    jobs = [batch for batch in reversed(batches) if not records.keys() >= set(batch)]
    with progress_bar(description, episodes, "episode", len(records)) as bar:
        for number, played in workers.play(jobs, thread_count(count, len(jobs)), partial(_show_under_way, bar)):
            folder.keep(number, played, workers.inputs.digests)
            bar.set_postfix_str("", refresh=False)
            bar.update(number not in records)
            records[number] = record = played.record
            if record.failure and (failures := failures + 1) <= _FAILURES_SHOWN:
                bar.write(f"Episode {number} ({record.label}) failed: {record.failure}", sys.stderr)
    return [records[number] for number in range(episodes)]


def _show_under_way(bar: ProgressBar, shares: list[float]) -> None:
    """A batch of large episodes can take minutes, and all of them finish at once."""
    if shares:
        bar.set_postfix_str(f"{len(shares)} under way at {sum(shares) / len(shares):.1%}", refresh=False)
    bar.update(0)


def _batches(keys: list[EpisodeKey], size: int) -> list[list[int]]:
    """Episodes of one task that are played together, whatever the number of workers or the selection of tasks."""
    batches = []
    for _, of_task in itertools.groupby(range(len(keys)), lambda number: keys[number].task):
        numbers = list(of_task)
        batches += [numbers[first : first + size] for first in range(0, len(numbers), size)]
    return batches


def _tell(news: str) -> None:
    print(news, file=sys.stderr)
