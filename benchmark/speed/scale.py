"""Time and memory far past the suites' sizes. Each case runs in a process of its own, for its peak memory."""

import gc
import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, TypeVar

from switchfl import rollout
from switchfl.baselines import COMPILED_BASELINES
from switchfl.bridge.files import from_bytes
from switchfl.engine.setup import setup_of
from switchfl.lookahead import LookaheadObserver
from switchfl.scenario.file import to_bytes

from ..routers.lookahead import lookahead
from ..suites import load_suite
from ..suites.generation import generate
from ..suites.task import Task
from .measuring import Row, case

_Value = TypeVar("_Value")
# On Unix, a spawned process would inherit this one's peak memory.
_START_METHOD = "spawn" if sys.platform == "win32" else "forkserver"


def measure(seed: int) -> Iterator[Row]:
    for job in (partial(_large_map, times=1), partial(_large_map, times=10), _many_episodes, _many_maps):
        with ProcessPoolExecutor(1, multiprocessing.get_context(_START_METHOD)) as pool:
            yield from pool.submit(job, seed).result()


def _peak_megabytes() -> str:
    if sys.platform == "win32":
        return "unknown"  # Python has no call for it there
    import resource

    # macOS counts bytes, and other systems kilobytes.
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == 'darwin' else 2**10):,}"


def _cpu_seconds(job: Callable[[], _Value]) -> tuple[_Value, float]:
    began = time.process_time()
    return job(), time.process_time() - began


def _large_map(seed: int, times: int) -> list[Row]:
    """Each stage of one episode, with its time for each unit of its own work."""
    stage = load_suite("flatland3").task("stage_14")
    assert isinstance(stage, Task)
    side = round(stage.width * times**0.5)
    task = stage.model_copy(
        update={"width": side, "height": side, "trains": stage.trains * times, "cities": stage.cities * times}
    )
    # From a file's bytes, as the generator leaves its own distance tables on the map.
    stored = to_bytes(*generate([(task, task.seeds("training", 300_000 + seed))], 1, True))
    gc.collect()
    scenario, rows = from_bytes(stored), []
    routers = {name: COMPILED_BASELINES[name] for name in ("shortest_path", "hold")} | {"lookahead": lookahead()}
    for router in routers.values():
        rollout(case("small", seed).scenarios, router, threads=1)

    def note(path: str, taken: float, count: int, unit: str) -> None:
        figure = f"{taken:.3f} s, {count:,} {unit} at {taken / count * 1e9:,.0f} ns, {_peak_megabytes()} MB"
        rows.append(Row(path, f"{side}x{side}, {task.trains:,} trains", figure))

    setup, taken = _cpu_seconds(lambda: setup_of(scenario))
    note("distance tables", taken, setup.timetable.distances.size, "entries")
    lanes: Any
    lanes, taken = _cpu_seconds(lambda: LookaheadObserver().setup(scenario).prepared)
    note("usual routes", taken, lanes.moves.size, "entries")
    for label, router in routers.items():
        (outcome,), taken = _cpu_seconds(partial(rollout, scenario, router, departures="signalled"))
        note(f"one episode, {label}", taken, outcome.choices, "choices")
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
