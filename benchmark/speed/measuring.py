"""What the sections of the speed benchmark share."""

import functools
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

from switchfl import Scenario

from ..suites import load_suite

MAPS = {"small": "networks", "medium": "networks", "large": "networks", "stage_14": "flatland3"}
SUITES = MAPS | {"level_4_150": "mainline"}
Clock = Callable[[], float]
WALL_CLOCK: Clock = time.perf_counter


class Row(NamedTuple):
    """One measurement. `ratio` is to the baseline that `figure` names, timed in the same run."""

    path: str
    case: str
    figure: str
    ratio: float | None = None


class Case(NamedTuple):
    name: str
    scenarios: list[Scenario]
    departures: str


@functools.cache
def case(task: str, seed: int, new_map: bool = False) -> Case:
    """Timetables from far into the training split, which nothing was trained or tuned on.

    With `new_map`, a task that has a fixed map gets another of the same recipe.
    """
    suite = load_suite(SUITES[task])
    if new_map:
        suite = suite.model_copy(update={"tasks": {task: suite.task(task).model_copy(update={"map_seed": None})}})
    count = suite.task(task).timetables_per_map
    first = (100_000 + seed) * count
    return Case(task, suite.training_scenarios(task, range(first, first + count), workers=1), suite.departures)


def seconds(job: Callable[[], object], clock: Clock = time.process_time) -> float:
    """In CPU time, which other programs upset least. Work on several cores or in other processes needs `WALL_CLOCK`."""
    began = clock()
    job()
    return clock() - began


def median_seconds(job: Callable[[], object], repeats: int = 3, clock: Clock = time.process_time) -> float:
    """The median of three or more runs, which leaves out a first one that compiles."""
    return statistics.median(seconds(job, clock) for _ in range(repeats))
