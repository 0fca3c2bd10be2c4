"""The paths of learners and of their policies. All but Q-routing need the torch extra."""

from collections.abc import Iterator

from .measuring import Row, case
from .q_updates import updates_per_second

_HOLDING_STAGES = ["stage_02", "stage_09"]


def measure(seed: int) -> Iterator[Row]:
    for task in ("small", "large"):
        yield Row("q_routing", task, f"{updates_per_second(seed, task):,.0f} updates/s")
    yield from _env_rows()
    yield from _ippo_rows(seed)
    yield from _slot_rows(seed)
    yield from _router_rows("flatland3")
    yield from _router_rows("2 stages with hold=1", _HOLDING_STAGES, hold=1)


def _env_rows() -> Iterator[Row]:
    from . import torch_paths

    batched = torch_paths.batched_env_speed()
    yield Row("batched_env", "classic, 4,096 worlds", f"{batched['decisions_per_second']:,.0f} decisions/s")
    all_cores = batched["decisions_per_second_on_all_cores"]
    yield Row("batched_env, all cores", "classic, 4,096 worlds", f"{all_cores:,.0f} decisions/s")
    wrapper = torch_paths.pettingzoo_speed()
    figure = f"{wrapper['steps_per_second']:,.0f} steps/s, against {wrapper['stock_steps_per_second']:,.0f} in stock"
    yield Row("pettingzoo_env", f"{wrapper['switches']} switches", figure, wrapper["ratio"])


def _ippo_rows(seed: int) -> Iterator[Row]:
    from . import own_ippo, torch_paths

    for task in ("small", "medium"):
        played = case(task, seed)
        stock = torch_paths.stock_ippo_rate(played)
        yield Row("stock IPPO, stock wrapper", task, f"{stock:,.0f} choices/s")
        rates = {
            "ippo, set like stock": own_ippo.choices_per_second(played, own_ippo.LIKE_STOCK),
            "ippo": own_ippo.choices_per_second(played),
            "BenchMARL semi-MDP IPPO": torch_paths.semi_mdp_ippo_rate(played),
        }
        for path, rate in rates.items():
            yield Row(path, task, f"{rate:,.0f} choices/s", rate / stock)
    yield Row("ippo", "large", f"{own_ippo.choices_per_second(case('large', seed)):,.0f} choices/s")


def _slot_rows(seed: int) -> Iterator[Row]:
    from .torch_paths import slot_ippo_speed

    for task, skipping in (("small", False), ("medium", False), ("medium", True), ("large", False)):
        rate, share = slot_ippo_speed(case(task, seed), skipping)
        figure = f"{rate:,.0f} steps/s, {share:.0%} of the time in the env"
        yield Row("BenchMARL IPPO, by train", task + ", skipping MLP" * skipping, figure)


def _router_rows(label: str, tasks: list[str] | None = None, **settings: int) -> Iterator[Row]:
    from .torch_routers import COMPILED, time_routers

    timings = time_routers("flatland3", tasks, settings)
    totals = {name: sum(each.seconds for each in by_task) for name, by_task in timings.items()}
    for name, by_task in timings.items():
        figure = f"{totals[name]:.1f} s, of which {sum(each.playing_seconds for each in by_task):.1f} s playing"
        yield Row(name, label, figure, None if name == COMPILED else totals[name] / totals[COMPILED])
