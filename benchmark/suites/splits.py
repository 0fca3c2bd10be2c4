"""Draws a task's training or validation scenarios, with none among them that is a test scenario."""

from collections.abc import Callable, Sequence

from switchfl import Scenario

from ..errors import UserError
from .generation import generate
from .task import AnyTask, Split

MOST_TRAINS_THAT_COINCIDE = 12
"""Each train multiplies the timetables by about twenty, so two seeds never give a larger fleet the same one."""
_MOST_REDRAWS = 100


def draw_split(
    task: AnyTask, split: Split, indices: Sequence[int], is_test: Callable[[Scenario], bool], workers: int | None
) -> list[Scenario]:
    """A test scenario is replaced by another timetable on its map, which depends only on its index."""
    scenarios: dict[int, Scenario] = {}
    wanted = list(dict.fromkeys(map(int, indices)))
    for redraw in range(_MOST_REDRAWS + 1):
        drawn = generate([(task, task.seeds(split, index, redraw)) for index in wanted], workers)
        scenarios.update(zip(wanted, drawn, strict=True))
        if not (wanted := [index for index in wanted if is_test(scenarios[index])]):
            return [scenarios[int(index)] for index in indices]
    raise UserError(
        f"the test split holds nearly every timetable of {task.trains} trains on this {task.width}x{task.height} map, "
        f"so none is left for {split}; use more trains or fewer episodes"
    )
