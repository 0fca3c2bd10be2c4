"""Time and memory far past the suites' sizes. Each case runs in a process of its own, for its peak memory."""

import multiprocessing
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from switchfl import rollout

from ..routers.lookahead import lookahead
from ..suites import load_suite
from ..suites.generation import generate
from .measuring import Row, case


def measure(seed: int) -> Iterator[Row]:
    for job in (partial(_large_map, times=1), partial(_large_map, times=10), _many_episodes, _many_maps):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield from pool.submit(job, seed).result()


def _peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def _large_map(seed: int, times: int) -> list[Row]:
    stage = load_suite("flatland3").task("stage_14")
    side = round(stage.width * times**0.5)
    task = stage.model_copy(
        update={"width": side, "height": side, "trains": stage.trains * times, "cities": stage.cities * times}
    )
    (scenario,) = generate([(task, task.seeds("training", 300_000 + seed))], 1, True)
    name, rows = f"{side}x{side}, {task.trains:,} trains", []
    for label, router in (("shortest_path", "shortest_path"), ("lookahead", lookahead())):
        rollout(case("small", seed).scenarios, router, threads=1)
        began = time.process_time()
        (outcome,) = rollout(scenario, router, departures="signalled")
        taken = time.process_time() - began
        figure = f"{taken:.2f} s of CPU with set-up, {outcome.choices:,} choices, {_peak_megabytes():,} MB"
        rows.append(Row(f"one episode, {label}", name, figure))
    return rows


def _many_episodes(seed: int) -> list[Row]:
    scenarios, peaks = case("small", seed).scenarios, []
    for batch in range(100):
        rollout(scenarios, "random", 10_000, batch)
        peaks.append(_peak_megabytes())
    return [Row("a million episodes", "small", f"{peaks[9]} MB after a tenth, {peaks[-1]} MB at the end")]


def _many_maps(seed: int) -> list[Row]:
    task, peaks = load_suite("flatland3").task("stage_00"), []
    for scenario in generate([(task, task.fresh_seeds(seed, index)) for index in range(1000)], 1, False):
        rollout(scenario, threads=1)
        peaks.append(_peak_megabytes())
    return [Row("a thousand maps", "stage_00", f"{peaks[99]} MB after a tenth, {peaks[-1]} MB at the end")]
