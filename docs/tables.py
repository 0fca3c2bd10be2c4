"""Writes the tables of leaderboard figures into the manual, from the entries. `make results` runs it.

A page asks for one with the line `<!-- table NAME ARGUMENT ... -->`. The table below that line is replaced.
"""

import csv
import functools
import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from switchfl_benchmark.leaderboard.boards import Board, Row, read_boards
from switchfl_benchmark.leaderboard.references import ReferenceFigures
from switchfl_benchmark.results.schema import Means
from switchfl_benchmark.results.statistics import summarise_seeds
from switchfl_benchmark.results.tables import cell, formatted

ROOT = Path(__file__).parent.parent
LEADERBOARD = ROOT / "leaderboard"
PAGES = [ROOT / "README.md", ROOT / "docs" / "results.md"]
SUITES = ["networks", "flatland3", "mainline"]
HEADLINES = {
    "shortest_path": "Ignores the other trains",
    "lookahead": "A hand-written rule",
    "ippo": "PPO, on `flatland3`",
    "dispatcher": "MAPPO with more features, on `flatland3`",
    "dispatcher-mainline": "The same, on `mainline`",
    "planner": "Searches, and sees the whole railway",
}
Table = list[list[str]]


@functools.cache
def _boards() -> list[Board]:
    return read_boards(LEADERBOARD)


def _board(suite: str) -> Board:
    """Of the suite's newest version."""
    return next(board for board in _boards() if board.suite.name == suite)


def _shipped(suite: str) -> dict[str, Row]:
    """The entries of the routers that ship, best first. Other people's entries change no table here."""
    rows = _board(suite).rows
    return {row.entry.name: row for row in rows if row.entry.authors == ["SwitchFL benchmark maintainers"]}


def _is_benchmarl(name: str) -> bool:
    return name.startswith("BenchMARL")


def _percent(share: float) -> str:
    return formatted("delivered", share)


def _listed(shares: Sequence[float]) -> str:
    return ", ".join(map(_percent, shares)) if len(shares) > 1 else ""


def headlines() -> Table:
    table, entries = (
        [["Router", "Method", "Training", *(f"`{suite}`" for suite in SUITES)]],
        list(map(_shipped, SUITES)),
    )
    for name, method in HEADLINES.items():
        shares = [f"{rows[name].summary.delivered:.0%}" if name in rows else "" for rows in entries]
        if any(shares):
            budget = next(rows[name].entry.training_budget for rows in entries if name in rows)
            table.append([f"`{name}`", method, budget.partition(", ")[2].removesuffix(" a seed"), *shares])
    return table


def suite(name: str) -> Table:
    table = [["Router", "Delivered %", "By training seed", "Score", "On time %", "Deadlocked %", "Worst task", "CPU s"]]
    for router, row in _shipped(name).items():
        if _is_benchmarl(router):
            continue
        summary, track = row.summary, row.result.router.track
        task, worst = min(summary.tasks.items(), key=lambda item: item[1].delivered)
        seconds = sum(each.time_per_decision * each.choices for result in row.results for each in result.episodes)
        table.append(
            [
                f"`{router}`" + f" ({track})" * (track != "local"),
                cell(summary, "delivered"),
                _listed([result.summary.delivered for result in row.results]),
                *(formatted(figure, getattr(summary, figure)) for figure in ("score", "on_time", "deadlocked")),
                f"`{task}`: {worst.delivered:.0%}" if summary.delivered else "",
                f"{seconds / len(row.results):.1f}",
            ]
        )
    (ceiling,) = [figures for reference, figures in _board(name).references if "ceiling" in reference.name]
    return [*table, ["Run-alone ceiling", _percent(ceiling.delivered), "", f"{ceiling.score:.3f}", "", "", "", ""]]


def published(*routers: str) -> Table:
    def row(name: str, whole: Means | ReferenceFigures, tasks: dict[str, Means | ReferenceFigures]) -> list[str]:
        early = [tasks[f"stage_{stage:02}"] for stage in range(9) if tasks]
        overall = ["", ""] if whole.delivered is None else [_percent(whole.delivered), f"{150 * whole.score:.1f}"]
        means = [
            formatted(figure, statistics.mean(getattr(task, figure) for task in early)) if early else ""
            for figure in ("delivered", "score")
        ]
        return [name, *overall, *means]

    entries, references = _shipped("flatland3"), _board("flatland3").references
    return [
        ["Router", "Delivered %", "Score, summed over 150", "Stages 0 to 8: delivered %", "Stages 0 to 8: score"],
        *(row(f"`{name}`", entries[name].summary, entries[name].summary.tasks) for name in routers),
        *(row(each.name, figures, figures.tasks) for each, figures in references if "ceiling" not in each.name),
    ]


def training() -> Table:
    table = [["Entry", "Trained on", "Seeds", "Budget", "Validation, delivered %: best, last"]]
    for name in SUITES:
        for router, row in _shipped(name).items():
            facts = row.result.router.training
            if facts and facts.details.get("checkpoint", {}).get("suite") == name and not _is_benchmarl(router):
                curves = list(map(_validations, row.curves))
                ends = [statistics.mean(map(max, curves)), statistics.mean(c[-1] for c in curves)] if curves else []
                table.append(
                    [f"`{router}`", f"`{name}`", str(len(row.results)), row.entry.training_budget, _listed(ends)]
                )
    return table


def _validations(curves: str) -> list[float]:
    rows = csv.DictReader((LEADERBOARD / curves).read_text("utf-8").splitlines())
    return [float(row["validation_delivered"]) for row in rows if row["validation_delivered"]]


def benchmarl(task: str, *beside: str) -> Table:
    table = [
        ["Method", f"`{task}`, delivered %", "By training seed", "Whole suite, delivered %", "Deadlocked %", "Budget"]
    ]
    for name, row in _shipped("networks").items():
        if _is_benchmarl(name) or name in beside:
            runs = [[episode for episode in result.episodes if episode.task == task] for result in row.results]
            table.append(
                [
                    name if _is_benchmarl(name) else f"`{name}`",
                    cell(summarise_seeds(runs), "delivered"),
                    _listed([result.summary.tasks[task].delivered for result in row.results]),
                    cell(row.summary, "delivered"),
                    _percent(row.summary.deadlocked),
                    row.entry.training_budget,
                ]
            )
    return table


TABLES: dict[str, Callable[..., Table]] = {
    table.__name__: table for table in (headlines, suite, published, training, benchmarl)
}


def _markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |\n"

    is_figure = [all(re.fullmatch(r"[\d.,%() -]*", text) for text in column[1:]) for column in zip(*table, strict=True)]
    return line(table[0]) + line("---:" if right else "---" for right in is_figure) + "".join(map(line, table[1:]))


def refreshed(page: str) -> str:
    def replace(found: re.Match[str]) -> str:
        name, *arguments = found[2].split()
        return f"{found[1]}\n\n{_markdown(TABLES[name](*arguments))}"

    return re.sub(r"^(<!-- table (.+) -->)\n(?:\n(?:\|.*\n)+)?", replace, page, flags=re.MULTILINE)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(refreshed(path.read_text("utf-8")), "utf-8")
