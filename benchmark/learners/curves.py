"""Learning curves: a row of figures for each iteration, as CSV and as a plot."""

import io
import math

import numpy as np

from ..results.tables import to_csv
from ..routers.checkpoint import Arrays

Row = dict[str, float]

_BOOKKEEPING = ("iteration", "wall_seconds", "cpu_seconds")
_PANELS_ACROSS = 3


def as_columns(rows: list[Row]) -> Arrays:
    """One array for each figure, with NaN where an iteration has none."""
    names = {name for row in rows for name in row}
    order = sorted(
        names, key=lambda name: (name != "iteration", name not in _BOOKKEEPING, "validation" not in name, name)
    )
    return {name: np.array([row.get(name, np.nan) for row in rows], np.float64) for name in order}


def as_rows(columns: Arrays) -> list[Row]:
    return [
        {name: value for name, value in zip(columns, values, strict=True) if not math.isnan(value)}
        for values in zip(*(column.tolist() for column in columns.values()), strict=True)
    ]


def as_csv(rows: list[Row]) -> bytes:
    names = as_columns(rows)
    return to_csv([dict.fromkeys(names) | row | {"iteration": int(row["iteration"])} for row in rows])


def as_png(rows: list[Row], title: str, chosen: int) -> bytes:
    """A panel for each figure, with a line at the `chosen` iteration. `FIGURE/TASK` is one line in a shared panel."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    columns = as_columns(rows)
    panels: dict[str, dict[str, np.ndarray]] = {}
    for name, column in columns.items():
        if name not in _BOOKKEEPING:
            heading, _, task = name.partition("/")
            panels.setdefault(heading.replace("_", " ") + " by task" * bool(task), {})[task] = column
    tasks = sorted({task for lines in panels.values() for task in lines} - {""})
    colours = dict(zip(tasks, colormaps["turbo"](np.linspace(0.05, 0.95, len(tasks))), strict=True))
    down = math.ceil(len(panels) / _PANELS_ACROSS)
    figure = Figure((3.8 * _PANELS_ACROSS, 2.6 * down + 0.8), layout="constrained")
    figure.suptitle(f"{title}; the dashed line marks the chosen checkpoint", parse_math=False)
    drawn = {}
    for number, (heading, lines) in enumerate(panels.items(), 1):
        panel = figure.add_subplot(down, _PANELS_ACROSS, number)
        for task, column in lines.items():
            known = np.isfinite(column)
            marker = "." if known.sum() < 60 else ""
            (drawn[task],) = panel.plot(
                columns["iteration"][known], column[known], marker=marker, color=colours.get(task)
            )
        panel.axvline(chosen, color="grey", linestyle="--", linewidth=1)
        panel.set_title(heading, fontsize=10, parse_math=False)
        panel.set_xlabel("iteration")
        panel.locator_params(axis="x", integer=True)
        panel.grid(alpha=0.3)
    if tasks:
        legend = figure.legend([drawn[task] for task in tasks], tasks, loc="outside lower center", ncols=8, fontsize=8)
        for text in legend.get_texts():
            text.set_parse_math(False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()
