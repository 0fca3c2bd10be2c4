"""`switchfl reference`: measure the run-alone ceiling, or Flatland's official heuristic."""

import importlib.util
import pkgutil
import shlex
import time
from typing import NamedTuple

import joblib
import numpy as np
import yaml
from pydantic import Field
from tabulate import tabulate

from switchfl import Scenario
from switchfl.threads import thread_count
from switchfl.utils.files import write_atomically

from ..cli import UserError
from ..documents import Document, UserPath, no_such
from ..leaderboard.references import Reference, ReferenceFigures, SuiteReference
from ..options import parse_options
from ..progress import progress_bar
from ..suites import Suite, load_suite


class Recipe(NamedTuple):
    title: str
    standing: str
    play: str  # a name in `references`, as the heuristic's module imports only with its extra
    tasks: dict[str, list[str] | None]  # by suite; None for all of them


RECIPES = {
    "ceiling": Recipe(
        "Run-alone ceiling",
        "Each train runs alone on its shortest path, with its own breakdowns; no router can deliver more.",
        "ceiling:run_alone",
        {"classic": None, "networks": None, "flatland3": None},
    ),
    "official_heuristic": Recipe(
        "Official deadlock-avoidance heuristic",
        "From flatland-baselines 4.3.0, on the same scenarios in stock Flatland; it controls trains directly.",
        "official_heuristic:run_official_heuristic",
        {"flatland3": [f"stage_{stage:02}" for stage in range(9)]},
    ),
}


class Options(Document):
    """usage: switchfl reference ceiling|official_heuristic [suite=SUITE] [tasks=A,B] [out=FILE]

    Measure an outside reference on test scenarios. By default, those that the leaderboard shows it for.
    """

    paths: list[str] = Field(default_factory=list)
    suite: str | None = Field(None, description="a shipped suite, or a YAML file")
    tasks: str | None = Field(None, description="some of that suite's tasks, with commas between them")
    out: UserPath | None = Field(None, description="a new YAML file for the figures, as in leaderboard/references")
    workers: int | None = Field(None, ge=1, description="processes to use; all cores by default")


def main(arguments: list[str]) -> int:
    options = parse_options(Options, arguments)
    name = " ".join(options.paths)
    if name not in RECIPES:
        raise no_such("reference", name, RECIPES)
    if name == "official_heuristic" and not importlib.util.find_spec("flatland_baselines"):
        raise UserError("the official heuristic needs an extra: pip install 'switchfl[reference]'")
    if options.out and options.out.exists():
        raise UserError(f"{options.out} exists already; remove it, or name another file")
    if options.tasks and not options.suite:
        raise UserError("tasks= needs suite= as well")
    recipe = RECIPES[name]
    chosen = recipe.tasks
    if options.suite:
        chosen = {options.suite: options.tasks.strip("[]").split(",") if options.tasks else None}
    figures = [_measure(recipe, load_suite(suite), tasks, options.workers) for suite, tasks in chosen.items()]
    if options.out:
        selection = [f"{key}={value}" for key, value in options if key in ("suite", "tasks") and value]
        command = shlex.join(["switchfl", "reference", name, *selection])
        reference = Reference(name=recipe.title, standing=recipe.standing, command=command, suites=figures)
        fields = reference.model_dump(mode="json", exclude_none=True)
        write_atomically(options.out, yaml.safe_dump(fields, sort_keys=False, default_flow_style=None).encode())
    return 0


def _measure(recipe: Recipe, suite: Suite, tasks: list[str] | None, workers: int | None) -> SuiteReference:
    """Print and return the means over each task's episodes, and over the suite's if all are played."""
    selected = suite.select(tasks)
    frozen = selected.freeze(workers)
    keys = selected.episodes_in(frozen)
    parallel = joblib.Parallel(thread_count(workers, len(keys)), return_as="generator")
    rows = []
    with progress_bar(suite.name, len(keys), "episode") as bar:
        for row in parallel(joblib.delayed(_play)(recipe.play, frozen.scenario(key)) for key in keys):
            rows.append(row)
            bar.update()
    episodes, task_of = np.array(rows), np.array([key.task for key in keys])
    means = {task: _means(episodes[task_of == task]) for task in selected.tasks}
    overall = _means(episodes)
    table = [(task, m.delivered, m.score, m.cpu_seconds) for task, m in (*means.items(), ("all", overall))]
    print(tabulate(table, (suite.name, "Delivered", "Score", "CPU s an episode"), floatfmt=".3f"), end="\n\n")
    whole = dict(overall) if len(means) == len(suite.tasks) else {}
    return SuiteReference(suite=suite.name, version=suite.version, tasks=means, **whole)


def _play(reference: str, scenario: Scenario) -> tuple[float, float, float]:
    play = pkgutil.resolve_name(f"switchfl_benchmark.references.{reference}")
    started = time.process_time()
    delivered, score = play(scenario)
    return delivered, score, time.process_time() - started


def _means(episodes: np.ndarray) -> ReferenceFigures:
    delivered, score, cpu_seconds = episodes.mean(axis=0).round(6).tolist()
    return ReferenceFigures(delivered=delivered, score=score, cpu_seconds=cpu_seconds)
