"""Where everything lies in the leaderboard's charts. `templates/charts.svg.j2` turns that into SVG.

A plotting library's output would change with its version, and with it the built files. It would also shrink its labels
on a phone. Here places are percentages of the plot's area, so a chart takes any width and its text keeps its size.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .boards import Board, Row
from .curves import Curve, learning_curve

COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#6a3d9a", "#8c564b", "#9a9a1c", "#17a2a8", "#c2185b", "#37474f"),
)
_REFERENCE_COLOUR, _REFERENCE_DASHES = "#777", ("7 3", "2 3", "10 3 2 3", "4 5")
_BAR_PITCH, _LEAST_HEIGHT, _CURVES_HEIGHT = 31, 220, 120  # in pixels
_MOST_TICKS = 5


class Tick(NamedTuple):
    place: float
    label: str


class Bar(NamedTuple):
    """`y` is in pixels. A reference has `dashes`, and neither an interval nor seeds."""

    name: str
    note: str
    delivered: float
    y: int
    length: float
    colour: str
    dashes: str = ""
    interval: Sequence[float] = ()
    seeds: Sequence[float] = ()


class BarChart(NamedTuple):
    bars: list[Bar]
    x_ticks: list[Tick]
    height: int


class Line(NamedTuple):
    name: str
    points: list[tuple[float, float]]
    colour: str
    dashes: str = ""


class LineChart(NamedTuple):
    lines: list[Line]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    height: int
    x_name: str = ""
    y_name: str = ""

    @property
    def label_room(self) -> int:
        """The pixels that the horizontal axis needs if its labels are slanted."""
        return 20 + 7 * max(len(tick.label) for tick in self.x_ticks)


class Axis(NamedTuple):
    """A range of values, and the round numbers in it that get a label. A vertical axis has its top at 0%."""

    low: float
    high: float
    step: float
    vertical: bool = False

    @classmethod
    def around(cls, values: Sequence[float], vertical: bool = False) -> "Axis":
        low, high = min(0, *values), max(0, *values)
        high = high if high - low > 1e-9 else 1
        power = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor * _MOST_TICKS >= high - low)
        return cls(low, high, step, vertical)

    def place(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(100 * (1 - share if self.vertical else share), 1)

    @property
    def ticks(self) -> list[Tick]:
        steps = range(math.ceil(self.low / self.step), math.floor(self.high / self.step) + 1)
        return [Tick(self.place(count * self.step), f"{count * self.step:.3g}") for count in steps]


_PERCENT_ACROSS, _PERCENT_UP = Axis(0, 100, 25), Axis(0, 100, 25, vertical=True)


class Charts(NamedTuple):
    """A board's charts. `by_task` is None for a suite of one task, and `curves` has the entries that carry any."""

    ranking: BarChart
    by_task: LineChart | None
    curves: list[tuple[Row, LineChart]]

    @property
    def file_size(self) -> tuple[int, int]:
        """Of the SVG file, which has the first two side by side, with room for their titles and labels."""
        if self.by_task:
            return 960, self.ranking.height + 36 + max(self.by_task.label_room, 40)
        return 480, self.ranking.height + 76


def charts_of(board: Board, root: Path) -> Charts:
    rows = board.rows[: len(COLOURS)]
    references = [(reference, on) for reference, on in board.references if on.delivered is not None]
    height = max(_BAR_PITCH * (len(rows) + len(references)), _LEAST_HEIGHT * (len(board.suite.tasks) > 1))
    ys, tasks = itertools.count(0, _BAR_PITCH), list(board.suite.tasks)
    bars, lines = [], []
    for row, colour in zip(rows, COLOURS, strict=False):
        bars.append(_entry_bar(row, next(ys), colour))
        lines.append(Line(row.entry.name, _by_task(tasks, row.summary.tasks), colour))
    for (reference, on), dashes in zip(references, itertools.cycle(_REFERENCE_DASHES)):
        share = on.delivered or 0
        bars.append(Bar(reference.name, "reference", share, next(ys), _across(share), _REFERENCE_COLOUR, dashes))
        lines.append(Line(reference.name, _by_task(tasks, on.tasks), _REFERENCE_COLOUR, dashes))
    task_ticks = [Tick(_task_place(tasks, task), task) for task in tasks]
    return Charts(
        ranking=BarChart(bars, _PERCENT_ACROSS.ticks, height),
        by_task=LineChart(lines[::-1], task_ticks, _PERCENT_UP.ticks, height) if len(tasks) > 1 else None,
        curves=[(row, chart) for row in board.rows if (chart := _curves_chart(root / path for path in row.curves))],
    )


def _across(share: float) -> float:
    return _PERCENT_ACROSS.place(100 * share)


def _entry_bar(row: Row, y: int, colour: str) -> Bar:
    summary, track = row.summary, row.result.router.track
    return Bar(
        name=row.entry.name,
        note="" if track == "local" else track,
        delivered=summary.delivered,
        y=y,
        length=_across(summary.delivered),
        colour=colour,
        interval=[_across(end) for end in summary.intervals["delivered"]],
        seeds=[_across(result.summary.delivered) for result in row.results if len(row.results) > 1],
    )


def _task_place(tasks: list[str], task: str) -> float:
    return round(100 * (tasks.index(task) + 0.5) / len(tasks), 1)


def _by_task(tasks: list[str], figures: Mapping[str, Any]) -> list[tuple[float, float]]:
    known = [task for task in tasks if task in figures and figures[task].delivered is not None]
    return [(_task_place(tasks, task), _PERCENT_UP.place(100 * figures[task].delivered)) for task in known]


def _curves_chart(paths: Iterable[Path]) -> LineChart | None:
    """A line for each seed whose file has the same columns as the first."""
    curves: list[tuple[Path, Curve]] = [(path, curve) for path in paths if (curve := learning_curve(path)).points]
    if not curves:
        return None
    first = curves[0][1]
    curves = [(path, curve) for path, curve in curves if (curve.x_name, curve.y_name) == (first.x_name, first.y_name)]
    xs, ys = zip(*(point for _, curve in curves for point in curve.points), strict=True)
    across = Axis.around(xs)
    up = _PERCENT_UP if first.y_name.endswith("%") and 0 <= min(ys) <= max(ys) <= 100 else Axis.around(ys, True)
    lines = [
        Line(path.parent.name, [(across.place(x), up.place(y)) for x, y in curve.points], colour)
        for (path, curve), colour in zip(curves, itertools.cycle(COLOURS))
    ]
    return LineChart(lines, across.ticks, up.ticks, _CURVES_HEIGHT, first.x_name, first.y_name)
