"""The learners' paths. All but Q-routing need the torch extra."""

from collections.abc import Iterator

from .measuring import Row
from .q_updates import updates_per_second


def measure(seed: int) -> Iterator[Row]:
    for task in ("small", "large"):
        yield Row("q_routing", task, f"{updates_per_second(seed, task):,.0f} updates/s")

    from . import torch_paths

    batched = torch_paths.batched_env_speed()
    yield Row("batched_env", "classic, 4,096 worlds", f"{batched['decisions_per_second']:,.0f} decisions/s")
    all_cores = batched["decisions_per_second_on_all_cores"]
    yield Row("batched_env, all cores", "classic, 4,096 worlds", f"{all_cores:,.0f} decisions/s")
    wrapper = torch_paths.pettingzoo_speed()
    figure = f"{wrapper['steps_per_second']:,.0f} steps/s, against {wrapper['stock_steps_per_second']:,.0f} in stock"
    yield Row("pettingzoo_env", f"{wrapper['switches']} switches", figure, wrapper["ratio"])
    ippo = torch_paths.ippo_speed()
    figure = f"{ippo['decisions_per_second']:,.0f} decisions/s, against {ippo['stock_decisions_per_second']:,.0f}"
    yield Row("IPPO end to end", "classic", f"{figure} through the stock wrapper", ippo["ratio"])
