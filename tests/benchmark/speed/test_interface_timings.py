import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from switchfl_benchmark.speed.commands import MAKE_RUN_ROUTERS
from switchfl_benchmark.speed.holding import time_batched_env, twin_envs
from switchfl_benchmark.speed.interfaces import Timing, against_stock, time_vector_env
from switchfl_benchmark.speed.measuring import case, median_seconds


def test_a_timing_is_the_median_run():
    readings = iter([0, 9, 10, 11, 20, 23])
    assert median_seconds(lambda: None, clock=lambda: next(readings)) == 3


def test_a_ratio_is_the_median_of_those_within_each_round():
    stock, ticks = iter([10, 20, 40]), iter([900, 200, 1200])
    rows = against_stock(
        "", SimpleNamespace(ticks_a_second=stock.__next__), {"ours": lambda: Timing(next(ticks), 1, 1)}
    )
    assert [(row.figure.split()[0], row.ratio) for row in rows] == [("20", 1), ("1,200", 30)]


def test_the_batched_env_repeats_the_run_whose_ticks_it_reports_on_a_new_map():
    inputs = case("small", 0, new_map=True)
    assert not np.array_equal(inputs.scenarios[0].grid, case("small", 0).scenarios[0].grid)
    vector, batched = twin_envs(inputs, 4)
    twin = time_vector_env(vector)
    for _ in range(2):
        assert time_batched_env(batched, twin).ticks == twin.ticks
        for ours, its in zip(batched._worlds.env.episodes, vector.episodes, strict=True):
            assert (ours.world.tick, ours.choices) == (its.world.tick, its.choices)


def test_the_first_run_that_is_timed_has_the_routers_of_make_run():
    makefile = (Path(__file__).parents[3] / "Makefile").read_text()
    assert re.findall(r"^ROUTERS := (.*)", makefile, re.MULTILINE) == [MAKE_RUN_ROUTERS]
