"""New timetables on a kept map, and new training scenarios."""

import functools
from collections.abc import Iterator

from switchfl import ASyncSwitchEnv

from ..suites import load_suite
from ..suites.generation import generate, rail_env_for
from ..suites.task import Task
from .measuring import MAPS, Row, median_seconds, seconds


def measure(seed: int) -> Iterator[Row]:
    for name, suite in MAPS.items():
        task = load_suite(suite).task(name)
        orders = [(task, task.seeds("training", 8 * (200_000 + seed) + index)) for index in range(8)]
        taken = seconds(functools.partial(list, generate(orders, 1, False)))
        yield Row("training scenarios", name, f"{len(orders) / taken:,.1f} a second, the map included")
        if isinstance(task, Task) and task.map_seed is not None:
            rail_env, timetable = rail_env_for(task, orders[0][1].map), orders[0][1].timetable
            ours = median_seconds(functools.partial(ASyncSwitchEnv(rail_env).reset, timetable))
            stock = median_seconds(functools.partial(rail_env.reset, random_seed=timetable))
            yield Row(
                "reset(seed)", name, f"{ours * 1e3:.1f} ms, against {stock * 1e3:.0f} ms in Flatland", stock / ours
            )
