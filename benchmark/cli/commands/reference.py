"""`switchfl reference`: measure the run-alone ceiling."""

import shlex
import time

import joblib
import numpy as np
import yaml
from pydantic import Field
from tabulate import tabulate

from switchfl import Scenario
from switchfl.support.cores import thread_count
from switchfl.support.files import write_atomically

from ...documents import Cores, Tasks, UserPath
from ...errors import UserError
from ...leaderboard.references import Reference, ReferenceFigures, SuiteReference
from ...progress import progress_bar
from ...references.ceiling import run_alone
from ...suites import Suite, load_suite, shipped_suites
from ..command_line import CommandLine, CommandOptions, key_of

_TITLE = "Run-alone ceiling"
_STANDING = "Each train runs alone on its shortest path, with its own breakdowns; no router can deliver more."


class Options(CommandOptions):
    """usage: switchfl reference ceiling [suite=SUITE] [tasks=A,B] [out=FILE]

    Measure what the trains would achieve if each ran alone, on the test scenarios of every shipped suite by default.
    """

    paths: list[str] = Field(default_factory=list)
    suite: str | None = Field(None, description="a shipped suite, or a YAML file")
    tasks: Tasks = None
    out: UserPath | None = Field(None, description="a new YAML file for the figures, as in leaderboard/references")
    workers: Cores = None


def main(line: CommandLine[Options]) -> int:
    options = line.options()
    name = " ".join(options.paths)
    if name != "ceiling":
        raise UserError(
            f"there is no reference {name!r:.80}; the only one is ceiling, and `switchfl run` plays routers"
        )
    if options.out and options.out.exists():
        raise UserError(f"{options.out} exists already; remove it, or name another file")
    if options.tasks is not None and not options.suite:
        raise UserError("tasks= needs suite= as well")
    suites = [load_suite(options.suite)] if options.suite else shipped_suites().values()
    figures = [_measure(suite, options.tasks, options.workers) for suite in suites]
    if options.out:
        selection = [override for override in line.overrides if key_of(override) in ("suite", "tasks")]
        command = shlex.join(["switchfl", "reference", name, *selection])
        reference = Reference(name=_TITLE, standing=_STANDING, command=command, suites=figures)
        fields = reference.model_dump(mode="json", exclude_none=True)
        write_atomically(options.out, yaml.safe_dump(fields, sort_keys=False, default_flow_style=None).encode())
    return 0


def _measure(suite: Suite, tasks: list[str] | None, workers: int | None) -> SuiteReference:
    """Print and return the means over each task's episodes, and over the suite's if all are played."""
    selected = suite.select(tasks)
    frozen = selected.freeze(workers)
    keys = selected.episodes_in(frozen)
    parallel = joblib.Parallel(thread_count(workers, len(keys)), return_as="generator")
    rows = []
    with progress_bar(suite.name, len(keys), "episode") as bar:
        for row in parallel(joblib.delayed(_play)(frozen.scenario(key)) for key in keys):
            rows.append(row)
            bar.update()
    episodes, task_of = np.array(rows), np.array([key.task for key in keys])
    means = {task: _means(episodes[task_of == task]) for task in selected.tasks}
    overall = _means(episodes)
    table = [(task, m.delivered, m.score, m.cpu_seconds) for task, m in (*means.items(), ("all", overall))]
    print(tabulate(table, (suite.name, "Delivered", "Score", "CPU s an episode"), floatfmt=".3f"), end="\n\n")
    whole = dict(overall) if len(means) == len(suite.tasks) else {}
    return SuiteReference(suite=suite.name, version=suite.version, tasks=means, **whole)


def _play(scenario: Scenario) -> tuple[float, float, float]:
    started = time.process_time()
    delivered, score = run_alone(scenario)
    return delivered, score, time.process_time() - started


def _means(episodes: np.ndarray) -> ReferenceFigures:
    delivered, score, cpu_seconds = episodes.mean(axis=0).round(6).tolist()
    return ReferenceFigures(delivered=delivered, score=score, cpu_seconds=cpu_seconds)
