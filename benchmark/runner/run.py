"""One run: a router on a suite, from its settings to its stored result."""

import hashlib
import itertools
import json
import sys
from pathlib import Path
from typing import Any

from pydantic import Field, JsonValue, field_validator

from switchfl.threads import thread_count

from ..documents import Document, UserPath
from ..progress import progress_bar
from ..results.provenance import provenance
from ..results.schema import Count, EpisodeRecord, Result, SuiteFacts
from ..results.statistics import summarise
from ..suites import load_any_suite, shipped_suites
from ..suites.frozen import EpisodeKey
from .run_folder import RunFolder
from .workers import Assignment, Workers

_FAILURES_SHOWN = 3


class RunSettings(Document):
    """The options of `conf/run.yaml`. `suite` is a name, a YAML file or a config."""

    suite: str | dict[str, Any]
    router: dict[str, JsonValue]
    out: UserPath | None = None
    tasks: list[str] | None = None
    fresh_seed: Count | None = None
    seed: Count = 0
    workers: int | None = Field(None, ge=1)
    timeout: float = Field(600, gt=0, le=10**6)
    overwrite: bool = False

    @field_validator("tasks", mode="before")
    @classmethod
    def _one_task_is_a_list(cls, tasks: object) -> object:
        return [tasks] if isinstance(tasks, str | int) else tasks


def run(settings: RunSettings, router_name: str, label: str) -> tuple[Path, Result]:
    """Play, or resume, and return the folder and the result. `label` names the folder if `out` does not."""
    whole_suite = load_any_suite(settings.suite)
    suite = whole_suite.select(settings.tasks)
    frozen = suite.freeze(settings.workers, settings.fresh_seed)
    keys = suite.episodes_in(frozen)
    assignment = Assignment(router_name, settings.router, suite, frozen, keys, settings.seed, settings.timeout)
    with Workers(assignment) as workers:
        router, digest, _ = workers.introduction
        tasks = [key.task for key in keys]
        identity = [frozen.hash, tasks, router.model_dump(), digest, provenance().code, settings.seed]
        fingerprint = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        with RunFolder.claim(settings.out, label, fingerprint) as folder:
            if not settings.overwrite and (result := folder.finished()):
                _tell(f"{folder.path} already holds this run's result; overwrite=true plays it again.")
                return folder.path, result
            records = _play(workers, keys, folder, settings.workers, f"{router_name} on {suite.name}")
            result = Result(
                suite=SuiteFacts(
                    name=suite.name,
                    version=suite.version,
                    hash=frozen.hash,
                    departures=suite.departures,
                    shipped=frozen.shipped,
                    shipped_recipe=whole_suite in shipped_suites().values(),
                    fresh_seed=settings.fresh_seed,
                    notes=frozen.manifest.notes,
                ),
                router=router,
                seed=settings.seed,
                provenance=provenance(),
                fingerprint=fingerprint,
                summary=summarise(records),
                log_hash=folder.write_logs(len(keys), frozen),
                episodes=records,
            )
            folder.finish(result)
    return folder.path, result


def _play(
    workers: Workers, keys: list[EpisodeKey], folder: RunFolder, count: int | None, description: str
) -> list[EpisodeRecord]:
    records, failures = folder.resume(), 0
    if records:
        _tell(f"Resuming {folder.path}: {len(records)} of {len(keys)} episodes are done.")
    batches = _batches(keys, workers.introduction.batch_size)
    # Suites end with their largest tasks. Playing those first lets the workers finish together.
    jobs = [batch for batch in reversed(batches) if not records.keys() >= set(batch)]
    with progress_bar(description, len(keys), "episode", len(records)) as bar:
        for number, played in workers.play(jobs, thread_count(count, len(jobs))):
            folder.keep(number, played)
            bar.update(number not in records)
            records[number] = record = played.record
            if record.failure and (failures := failures + 1) <= _FAILURES_SHOWN:
                bar.write(f"Episode {number} ({record.label}) failed: {record.failure}", sys.stderr)
    return [records[number] for number in range(len(keys))]


def _batches(keys: list[EpisodeKey], size: int) -> list[list[int]]:
    """Episodes of one task that are played together, whatever the number of workers or the selection of tasks."""
    batches = []
    for _, of_task in itertools.groupby(range(len(keys)), lambda number: keys[number].task):
        numbers = list(of_task)
        batches += [numbers[first : first + size] for first in range(0, len(numbers), size)]
    return batches


def _tell(news: str) -> None:
    print(news, file=sys.stderr)
