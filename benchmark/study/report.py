"""A study's report: its tables, its plots, and the commands that submit each method."""

import itertools
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from switchfl.support.files import write_atomically

from ..leaderboard.build import markdown_text
from ..results.tables import cell, cell_heading, csv_row, formatted, ranked, to_csv
from . import plots
from .methods import Method, probability_of_improvement

_PLOTS = {
    "aggregate-scores": plots.aggregate_scores,
    "performance-profile": plots.profiles,
    "probability-of-improvement": plots.improvements,
    "sample-efficiency": plots.sample_efficiency,
}
_SHOWN = ("delivered", "delivered_iqm", "score", "deadlocked")


def write_report(methods: Sequence[Method], folder: Path) -> None:
    """All methods must have played the same episodes."""
    files = {f"{name}.png": plots.png(draw, methods) for name, draw in _PLOTS.items()}
    files |= {"table.csv": to_csv(_rows(methods)), "table.tex": f"{table(methods, 'latex_booktabs')}\n".encode()}
    files |= {"improvement.csv": to_csv(_improvements(methods)), "README.md": _page(methods).encode()}
    for name, content in files.items():
        write_atomically(folder / name, content)


def table(methods: Sequence[Method], style: str = "simple", escape: Callable[[str], str] = str) -> str:
    headings = ["Rank", "Method", "Seeds", "Trained tasks %", *map(cell_heading, _SHOWN), "CPU s a seed"]
    rows = [
        [
            *(rank, escape(method.name), len(method.runs), cell(method.on_trained_tasks, "delivered")),
            *(cell(method.summary, name) for name in _SHOWN),
            f"{_cpu_seconds(method):.0f}",
        ]
        for rank, method in _ranking(methods)
    ]
    return tabulate(rows, headings, style, disable_numparse=True, colalign=["right", "left", *["right"] * 7])


def submit_commands(methods: Sequence[Method]) -> list[str]:
    """None for a suite that has no leaderboard."""
    return [
        shlex.join(
            [
                *("switchfl", "submit", *(str(trial.result) for trial in method.trials), f"name={method.name}"),
                "curves=" + ",".join(_list_item(str(trial.training)) for trial in method.trials),
            ]
        )
        for method in methods
        if method.runs[0].result.suite.shipped
    ]


def _list_item(text: str) -> str:
    return f'"{text}"' if "," in text else text


def _ranking(methods: Sequence[Method]) -> list[tuple[int, Method]]:
    return ranked((method.summary, method) for method in methods)


def _cpu_seconds(method: Method) -> float:
    return float(np.mean([record["budget"]["cpu_seconds"] for record in method.records]))


def _rows(methods: Sequence[Method]) -> list[dict[str, Any]]:
    rows = []
    for rank, method in _ranking(methods):
        row = csv_row(rank, method.runs[0].result, method.summary) | {"router": method.name} | method.trials[0].swept
        trained = method.on_trained_tasks
        low, high = trained.intervals.get("delivered", (None, None))
        row |= {"trained_tasks": trained.delivered, "trained_tasks_low": low, "trained_tasks_high": high}
        row |= {f"delivered/{task}": means.delivered for task, means in method.summary.tasks.items()}
        seeds = " ".join(str(record["seed"]) for record in method.records)
        rows.append(row | {"training_seeds": seeds, "cpu_seconds": _cpu_seconds(method)})
    return rows


def _improvements(methods: Sequence[Method]) -> list[dict[str, Any]]:
    return [
        {"method": first.name, "over": second.name} | probability_of_improvement(first.shares, second.shares)._asdict()
        for first, second in itertools.permutations(methods, 2)
    ]


def _page(methods: Sequence[Method]) -> str:
    suite, tasks = methods[0].runs[0].result.suite, list(methods[0].summary.tasks)
    by_task = [
        [
            markdown_text(method.name),
            *(formatted("delivered", means.delivered) for means in method.summary.tasks.values()),
        ]
        for method in methods
    ]
    parts = [
        f"# A study on {markdown_text(suite.name)} v{suite.version}",
        "Each seed's best weights on validation, played on the whole test split. *Trained tasks* is the share "
        "delivered on the tasks that a method trained on. Intervals cover seeds and episodes.",
        table(methods, "pipe", markdown_text),
        "## Delivered % by task",
        tabulate(by_task, ["Method", *map(markdown_text, tasks)], "pipe", disable_numparse=True),
        "## Plots",
        *(f"![{name.replace('-', ' ').capitalize()}]({name}.png)" for name in _PLOTS),
    ]
    if commands := submit_commands(methods):
        parts += ["## Submitting", "\n".join(f"    {line}" for command in commands for line in command.splitlines())]
    return "\n\n".join(parts) + "\n"
