"""Which of a suite's scenarios an env plays."""

import os
from collections.abc import Sequence

from switchfl import Scenario

from ..errors import no_such
from ..suites import Suite, load_suite

SuiteSource = Suite | str | os.PathLike[str]
SCENARIOS_PER_TASK = 64


def as_suite(source: SuiteSource, tasks: str | Sequence[str] | None = None) -> Suite:
    """The suite with one task, some, or for None all."""
    suite = source if isinstance(source, Suite) else load_suite(source)
    return suite.select([tasks] if isinstance(tasks, str) else tasks)


def split_scenarios(suite: Suite, split: str, count: int) -> list[Scenario]:
    """The first `count` scenarios of each task in a split."""
    draw = {
        "training": lambda task: suite.training_scenarios(task, range(count)),
        "validation": lambda task: suite.validation_scenarios(task, range(count)),
        "test": lambda task: suite.test_scenarios(task)[:count],
    }
    if split not in draw:
        raise no_such("split", split, draw)
    return [scenario for task in suite.tasks for scenario in draw[split](task)]


def scenarios_by_task(suite: Suite, split: str, count: int) -> dict[str, list[Scenario]]:
    return {name: split_scenarios(suite.select([name]), split, count) for name in suite.tasks}


def scenarios_on_one_map(suite: Suite, task: str | None, split: str, count: int) -> list[Scenario]:
    """Those of a task's scenarios that share the first one's map. None stands for the first task."""
    name = next(iter(suite.tasks)) if task is None else task
    recipe = suite.task(name)
    if not recipe.has_one_map:
        count = min(count, recipe.timetables_per_map if split == "training" else 1)
    return split_scenarios(suite.select([name]), split, count)
