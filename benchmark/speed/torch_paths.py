"""Rates a second on the TorchRL and BenchMARL paths, on one thread unless stated."""

import time
from collections.abc import Callable
from typing import Any

import torch
from benchmarl.algorithms import IppoConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDictBase
from torchrl.envs import EnvBase

from ..benchmarl import BatchedTask, SemiMdpIppoConfig, experiment_config
from ..benchmarl.stepped import SteppedExperiment, isolated
from ..suites import load_suite
from ..torchrl import SwitchWrapper, batched_env
from ..torchrl.task_env import TaskSwitchEnv
from .stock_task import StockTask, stock_wrapper

Clock = Callable[[], float]


def batched_env_speed(worlds: int = 4096, steps: int = 300, clock: Clock = time.perf_counter) -> dict[str, float]:
    """Decisions on `classic` through `step_and_maybe_reset`, as collectors call it, with the cheapest of policies."""
    with isolated(0):
        one, every = (
            worlds * _steps_a_second(batched_env("classic", num_envs=worlds, threads=threads), steps, clock)
            for threads in (1, None)
        )
    return {"decisions_per_second": one, "decisions_per_second_on_all_cores": every}


def pettingzoo_speed(steps: int = 200, clock: Clock = time.perf_counter) -> dict[str, float]:
    """The same steps through TorchRL's `PettingZooWrapper` and through ours, on the medium map of `networks`."""
    scenarios = load_suite("networks").validation_scenarios("medium", range(1))
    env = TaskSwitchEnv(scenarios)
    with isolated(0):
        stock = _steps_a_second(stock_wrapper(env), steps, clock)
        ours = _steps_a_second(SwitchWrapper(TaskSwitchEnv(scenarios)), steps, clock)
    rates = {"stock_steps_per_second": stock, "steps_per_second": ours}
    return rates | {"ratio": ours / stock, "switches": len(env.switches)}


def ippo_speed(
    iterations: int = 3, worlds: int = 512, steps: int = 128, clock: Clock = time.perf_counter
) -> dict[str, float]:
    """IPPO on `classic`, collecting and learning: stock through the stock wrapper, and ours on the batched env.

    Both have the standard observation, the same networks and two epochs of eight minibatches. Each collects
    `steps` from each world for a batch. The stock wrapper steps worlds one by one, so it is given only one.
    """
    with isolated(0):
        stock = _ippo_rate(StockTask("classic", observer="standard"), IppoConfig, 1, steps, iterations, clock)
        task = BatchedTask("classic", observer="standard", state=False, threads=1)
        ours = _ippo_rate(task, SemiMdpIppoConfig, worlds, steps, iterations, clock)
    return {"stock_decisions_per_second": stock, "decisions_per_second": ours, "ratio": ours / stock}


def _ippo_rate(task: Any, algorithm: Any, worlds: int, steps: int, iterations: int, clock: Clock) -> float:
    config = experiment_config(
        on_policy_n_envs_per_worker=worlds,
        on_policy_collected_frames_per_batch=worlds * steps,
        on_policy_minibatch_size=worlds * steps // 8,
        on_policy_n_minibatch_iters=2,
        evaluation=False,
        max_n_frames=worlds * steps * (iterations + 1),
    )
    model = MlpConfig(num_cells=[64, 64], layer_class=torch.nn.Linear, activation_class=torch.nn.ReLU)
    experiment = SteppedExperiment(task, algorithm.get_from_yaml(), model, 0, config)
    experiment.iterate()
    started = clock()
    for _ in range(iterations):
        experiment.iterate()
    return iterations * worlds * steps / (clock() - started)


def _steps_a_second(env: EnvBase, steps: int, clock: Clock) -> float:
    def run(now: TensorDictBase, count: int) -> TensorDictBase:
        for _ in range(count):
            for group in env.group_map:  # the first allowed action
                now[group, "action"] = now[group, "action_mask"].view(torch.uint8).argmax(-1)
            _, now = env.step_and_maybe_reset(now)
        return now

    warm = run(env.reset(), 10)
    started = clock()
    run(warm, steps)
    return steps / (clock() - started)
