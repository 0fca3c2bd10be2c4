"""The entries in marl-eval's layout: environment, task, algorithm, run."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..results.schema import Result
from ..results.statistics import by_task, figures
from .boards import Board

# BenchMARL's plots show `return`, and the benchmark ranks by the share delivered.
_METRICS = {"return": "delivered"} | {name: name for name in ("delivered", "score", "on_time", "deadlocked")}


def marl_eval(boards: Sequence[Board]) -> dict[str, Any]:
    """marl-eval needs the same runs of every algorithm in an environment.

    So a suite's environment has each entry as one run, the mean of its seeds, and entries with equally
    many seeds get a further one, with a run for each.
    """
    export: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
    for board in boards:
        for name, row in zip(_algorithm_names(board), board.rows, strict=True):
            environments = {board.key: [row.results]}
            if len(row.results) > 1:
                environments[f"{board.key}-{len(row.results)}-seeds"] = [[result] for result in row.results]
            for environment, runs in environments.items():
                for task, numbers in by_task(row.result.episodes).items():
                    export[environment][task][name] = {f"run_{n}": _run(run, numbers) for n, run in enumerate(runs)}
    return export


def _run(results: Sequence[Result], numbers: list[int]) -> dict[str, Any]:
    values = {
        metric: np.mean([figures([result.episodes[n] for n in numbers], name) for result in results], axis=0)
        for metric, name in _METRICS.items()
    }
    return {
        "step_1": {"step_count": 0, **{metric: each.round(6).tolist() for metric, each in values.items()}},
        "absolute_metrics": {metric: [round(float(each.mean()), 6)] for metric, each in values.items()},
    }


def _algorithm_names(board: Board) -> list[str]:
    """marl-eval refuses commas, ignores case, and keeps its own notes under `extra`."""
    names, taken = [], {"extra"}
    for row in board.rows:
        name = row.entry.name.replace(",", ";")
        while name.lower() in taken:
            name += "'"
        taken.add(name.lower())
        names.append(name)
    return names
