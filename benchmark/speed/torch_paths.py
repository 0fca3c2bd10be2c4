"""Rates a second on the TorchRL and BenchMARL paths, on one thread unless stated. Each is a median."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from benchmarl.algorithms import IppoConfig
from benchmarl.models import MlpConfig
from torchrl.envs import EnvBase

from switchfl import Scenario

from ..benchmarl import BatchedTask, PerTrainTask, SemiMdpIppoConfig, algorithm_config, experiment_config, model_config
from ..benchmarl.stepped import SteppedExperiment, isolated
from ..suites import load_suite
from ..torchrl import SwitchWrapper, batched_env
from ..torchrl.task_env import TaskSwitchEnv
from .measuring import MAPS, WALL_CLOCK, Case, Clock, median_seconds, seconds
from .stock_task import StockTask, stock_wrapper

_CELLS = [64, 64]
_REPEATS = 5
_ITERATIONS_TO_SETTLE = 2  # at first no episode ends, so there are no resets


def batched_env_speed(worlds: int = 4096, steps: int = 60, clock: Clock | None = None) -> dict[str, float]:
    """Decisions on `classic` through `step_and_maybe_reset`, as collectors call it, with the cheapest of policies."""
    with isolated(0):
        one, every = (
            worlds * _steps_a_second(batched_env("classic", num_envs=worlds, threads=threads), steps, clock or usual)
            for threads, usual in ((1, time.process_time), (None, WALL_CLOCK))
        )
    return {"decisions_per_second": one, "decisions_per_second_on_all_cores": every}


def pettingzoo_speed(steps: int = 20, clock: Clock = time.process_time) -> dict[str, float]:
    """The same steps through TorchRL's `PettingZooWrapper` and through ours, on the medium map of `networks`."""
    scenarios = load_suite("networks").validation_scenarios("medium", range(1))
    env = TaskSwitchEnv(scenarios)
    with isolated(0):
        stock = _steps_a_second(stock_wrapper(env), steps, clock)
        ours = _steps_a_second(SwitchWrapper(TaskSwitchEnv(scenarios)), steps, clock)
    rates = {"stock_steps_per_second": stock, "steps_per_second": ours}
    return rates | {"ratio": ours / stock, "switches": len(env.switches)}


def stock_ippo_rate(played: Case, steps: int = 128, clock: Clock = time.process_time) -> float:
    """The stock wrapper steps worlds one by one, so it is given only one."""
    return _ippo_rate(_task(StockTask, played, observer="standard"), IppoConfig, 1, steps, clock)


def semi_mdp_ippo_rate(played: Case, worlds: int = 512, steps: int = 128, clock: Clock = time.process_time) -> float:
    task = _task(BatchedTask, played, observer="standard", state=False, threads=1)
    return _ippo_rate(task, SemiMdpIppoConfig, worlds, steps, clock)


def slot_ippo_speed(
    played: Case, skipping: bool, clock: Clock = time.process_time, **settings: Any
) -> tuple[float, float]:
    """The steps a second of `switchfl benchmarl algorithm=ippo` with 64-64 networks, and the env's share of the time.

    The env is all of `step_and_maybe_reset`, so TorchRL's transforms and bookkeeping count too.
    """
    model = model_config("mlp", num_cells=_CELLS) if skipping else _stock_mlp()
    config = experiment_config("ippo", evaluation=False, **settings)
    with isolated(0):
        experiment = SteppedExperiment(_task(PerTrainTask, played), algorithm_config("ippo"), model, 0, config)
        env = experiment.collector.env
        env.step_and_maybe_reset = stepping = _Timed(env.step_and_maybe_reset, clock)
        rates, shares = [], []
        for _ in range(_ITERATIONS_TO_SETTLE + _REPEATS):
            stepping.seconds = 0
            taken = seconds(experiment.iterate, clock)
            rates.append(config.on_policy_collected_frames_per_batch / taken)
            shares.append(stepping.seconds / taken)
    return statistics.median(rates[-_REPEATS:]), statistics.median(shares[-_REPEATS:])


class _Timed:
    """Adds up the time of a function's calls."""

    def __init__(self, function: Callable[..., Any], clock: Clock) -> None:
        self._function, self._clock, self.seconds = function, clock, 0.0

    def __call__(self, *arguments: Any) -> Any:
        began = self._clock()
        result = self._function(*arguments)
        self.seconds += self._clock() - began
        return result


def _task(kind: Any, played: Case, **options: Any) -> Any:
    class OnCase(kind):
        def by_task(self, split: str) -> dict[str, list[Scenario]]:
            return {played.name: played.scenarios}

    return OnCase(MAPS[played.name], played.name, **options)


def _stock_mlp() -> MlpConfig:
    return MlpConfig(num_cells=_CELLS, layer_class=torch.nn.Linear, activation_class=torch.nn.ReLU)


def _ippo_rate(task: Any, algorithm: Any, worlds: int, steps: int, clock: Clock) -> float:
    """Choices a second, collecting and learning. A batch of `steps` from each world is learned in 2 x 8 parts."""
    config = experiment_config(
        on_policy_n_envs_per_worker=worlds,
        on_policy_collected_frames_per_batch=worlds * steps,
        on_policy_minibatch_size=worlds * steps // 8,
        on_policy_n_minibatch_iters=2,
        evaluation=False,
        max_n_frames=worlds * steps * 4,
    )
    with isolated(0):
        experiment = SteppedExperiment(task, algorithm.get_from_yaml(), _stock_mlp(), 0, config)
        experiment.iterate()
        return worlds * steps / median_seconds(experiment.iterate, 3, clock)


def _steps_a_second(env: EnvBase, steps: int, clock: Clock) -> float:
    now = env.reset()

    def run() -> None:
        nonlocal now
        for _ in range(steps):
            for group in env.group_map:  # the first allowed action
                now[group, "action"] = now[group, "action_mask"].view(torch.uint8).argmax(-1)
            _, now = env.step_and_maybe_reset(now)

    return steps / median_seconds(run, _REPEATS, clock)
