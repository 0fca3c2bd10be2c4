"""Draws scenarios. Those of Flatland's generators are slow to draw, so that is done in parallel, and cached."""

import contextlib
import functools
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from switchfl import Scenario, ScenarioError
from switchfl.bridge.files import from_bytes
from switchfl.scenario.file import to_bytes
from switchfl.support.cores import thread_count
from switchfl.support.files import cache_dir, write_atomically

from ..progress import progress_bar
from .services import draw_services
from .task import AnyTask, LineTask, Seeds, Task

if TYPE_CHECKING:
    from switchfl.bridge.flatland_compat import RailEnv
    from switchfl.bridge.kept_map import KeptMap

Order = tuple[Task, Seeds]
_GENERATOR_VERSION = "flatland-4.3.0-1"  # names the cache's folder; change it with anything that changes a scenario
_SCENARIOS_PER_JOB = 64
_JOBS_WORTH_WORKERS = 4  # a worker takes seconds to start


def generate(
    orders: Sequence[tuple[AnyTask, Seeds]], workers: int | None = None, cached: bool = True
) -> Iterator[Scenario]:
    """The scenarios in order."""
    by_flatland = _by_flatland([(task, seeds) for task, seeds in orders if isinstance(task, Task)], workers, cached)
    for task, seeds in orders:
        yield draw_services(task, seeds) if isinstance(task, LineTask) else next(by_flatland)
    next(by_flatland, None)  # lets it finish


def _by_flatland(orders: Sequence[Order], workers: int | None, cached: bool) -> Iterator[Scenario]:
    """Any scenarios that the cache lacks, or holds damaged, are drawn again."""
    missing = [not (cached and _cache_path(*order).exists()) for order in orders]
    drawn = _draw_all(list(itertools.compress(orders, missing)), workers)
    for (task, seeds), is_missing in zip(orders, missing, strict=True):
        path = _cache_path(task, seeds)
        if not is_missing:
            with contextlib.suppress(OSError, ScenarioError):
                yield from_bytes(path.read_bytes())
                continue
        packed = next(drawn) if is_missing else _draw(task, [seeds])[0]
        # A read-only or full cache costs time, nothing else.
        with contextlib.suppress(OSError):
            write_atomically(path, packed)
        yield from_bytes(packed)
    if any(missing):
        next(drawn, None)  # joblib kills its workers if its generator is dropped unfinished


def _draw_all(orders: list[Order], workers: int | None) -> Iterator[bytes]:
    import joblib

    jobs = []
    for (task, _), on_one_map in itertools.groupby(orders, lambda order: (order[0], order[1].map)):
        seeds = [seeds for _, seeds in on_one_map]
        jobs += [(task, seeds[at : at + _SCENARIOS_PER_JOB]) for at in range(0, len(seeds), _SCENARIOS_PER_JOB)]
    processes = thread_count(workers, len(jobs) if len(jobs) >= _JOBS_WORTH_WORKERS else 1)
    parallel = joblib.Parallel(processes, backend="loky", return_as="generator")
    with progress_bar("generating", len(orders), "scenario") as bar:
        for packed in parallel(joblib.delayed(_draw)(*job) for job in jobs):
            bar.update(len(packed))
            yield from packed


def _draw(task: Task, all_seeds: list[Seeds]) -> list[bytes]:
    try:
        return [to_bytes(_kept_map(task, seeds.map).scenario(seeds.timetable)) for seeds in all_seeds]
    except ScenarioError:
        raise
    except (ValueError, IndexError, AssertionError) as error:
        size = f"{task.width}x{task.height} map with {task.cities} cities"
        raise ScenarioError(f"Flatland cannot draw a {size} from map seed {all_seeds[0].map}: {error!r}") from None


@functools.lru_cache(maxsize=8)
def _kept_map(task: Task, map_seed: int) -> "KeptMap":
    from switchfl.bridge.kept_map import KeptMap

    return KeptMap(rail_env_for(task, map_seed))


def rail_env_for(task: Task, map_seed: int) -> "RailEnv":
    """A stock env on the map of `map_seed`, not yet reset."""
    from switchfl.bridge import flatland_compat as flatland
    from switchfl.bridge.generation import build_rail_env

    breakdowns = None
    if rule := task.breakdowns:
        parameters = flatland.MalfunctionParameters(1 / rule.interval, rule.min_duration, rule.max_duration)
        breakdowns = flatland.ParamMalfunctionGen(parameters)
    shares: dict = {speed: task.speeds.count(speed) / len(task.speeds) for speed in task.speeds}
    return build_rail_env(
        task.height,
        task.width,
        task.cities,
        task.trains,
        seed=map_seed,
        max_rails_between_cities=task.rails_between_cities,
        max_rail_pairs_in_city=task.rail_pairs_in_city,
        grid_mode=task.grid_mode,
        p_level_free=task.level_free_share,
        # Drawing speeds uses up random numbers, even if there is only one to draw.
        speed_ratio_map=None if list(shares) == [1] else shares,
        line_length=2 + task.intermediate_stops,
        malfunction_generator=breakdowns,
    )


def _cache_path(task: Task, seeds: Seeds) -> Path:
    return cache_dir() / "scenarios" / _GENERATOR_VERSION / _digest(task) / f"{seeds.map}-{seeds.timetable}.json.gz"


@functools.lru_cache(maxsize=64)
def _digest(task: Task) -> str:
    recipe = task.model_dump_json(exclude={"map_seed", "first_seed", "episodes", "timetables_per_map"})
    return hashlib.sha256(recipe.encode()).hexdigest()[:24]
