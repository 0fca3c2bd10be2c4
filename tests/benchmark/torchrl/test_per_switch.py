import numpy as np
import pytest
import torch
from gymnasium import spaces
from pettingzoo.test import api_test
from railways import busy, classic
from torchrl.collectors import Collector
from torchrl.envs import ParallelEnv, PettingZooWrapper, check_env_specs

from switchfl import ASyncSwitchEnv
from switchfl.engine.state import STOP
from switchfl.observer import DistanceObserver, Observer, StandardObserver
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.speed.stock_task import TeamSwitchEnv
from switchfl_benchmark.torchrl import SwitchWrapper, pettingzoo_env, random_policy
from switchfl_benchmark.torchrl.per_switch import groups_by_shape
from switchfl_benchmark.torchrl.task_env import TaskSwitchEnv

pytestmark = pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL")


class Clock(Observer):
    def observation_space(self, env, switch):
        return spaces.Box(0, np.inf, (1,), np.float32)

    def observe(self, env, switch):
        return np.array([env.tick], np.float32), {}


def eager_policy(tensordict):
    """The first allowed action, so that episodes are short."""
    for group in tensordict.values():
        if not torch.is_tensor(group) and "action_mask" in group:
            group["action"] = group["action_mask"].int().argmax(-1)
    return tensordict


@pytest.mark.parametrize(
    ("make", "steps"),
    [
        (lambda: TaskSwitchEnv(classic(), skip_forced=True), 150),
        (lambda: ASyncSwitchEnv(busy(0), departures="signalled"), 60),
        (lambda: ASyncSwitchEnv(classic()[0], observer=DistanceObserver(), skip_forced=True), 100),
        (lambda: ASyncSwitchEnv(classic()[0], observer=Clock()), 5),
        (lambda: TeamSwitchEnv(classic(), StandardObserver(), "automatic"), 150),
    ],
)
def test_gives_the_stock_wrappers_tensordicts(make, steps):
    env = make()
    stock = PettingZooWrapper(env, group_map=groups_by_shape(env), use_mask=True, seed=1)
    expected, got = (
        each.rollout(steps, eager_policy, break_when_any_done=False) for each in (stock, SwitchWrapper(make(), seed=1))
    )
    assert set(got.keys(True, True)) == set(expected.keys(True, True))
    for key, value in expected.items(True, True):
        torch.testing.assert_close(got[key], value, rtol=0, atol=0, msg=str(key))
    assert steps < 100 or expected["next", "done"].any()


def test_passes_the_spec_check_and_pays_real_rewards():
    env = pettingzoo_env("classic", scenarios=2, seed=0)
    assert isinstance(env, PettingZooWrapper)
    check_env_specs(env)
    torch.manual_seed(0)
    episode = env.rollout(10_000)
    assert episode["next", "done"][-1]
    assert (sum(episode[group, "mask"].sum(-1) for group in env.group_map) == 1).all()
    assert min(episode["next", group, "reward"].min() for group in env.group_map) <= -1300


def test_works_with_a_collector():
    env = pettingzoo_env("classic", scenarios=2, skip_forced=True)
    collector = Collector(env, eager_policy, frames_per_batch=150, total_frames=150)
    (batch,) = collector
    collector.shutdown()
    assert batch["collector", "traj_ids"].max() > 0


def test_works_in_a_parallel_env():
    env = ParallelEnv(2, lambda: pettingzoo_env("classic", scenarios=4, skip_forced=True), mp_start_method="fork")
    env.set_seed(0)
    batch = env.rollout(250, random_policy, break_when_any_done=False)
    env.close()
    assert batch.shape == (2, 250)
    assert batch["next", "done"].any()


def test_a_task_with_changing_maps_stays_on_one():
    env = pettingzoo_env("flatland3", "stage_00", scenarios=20)
    assert len(env.scenarios) == 8
    assert env.departures == "signalled"


def test_wrong_names_are_explained():
    with pytest.raises(UserError, match="choose from demo"):
        pettingzoo_env("classic", "large")
    with pytest.raises(UserError, match="choose from training"):
        pettingzoo_env("classic", split="train")
    with pytest.raises(ValueError, match="one map"):
        TaskSwitchEnv([classic()[0], busy(0)])


@pytest.mark.filterwarnings("ignore")
def test_the_team_game_is_a_pettingzoo_env():
    env = TeamSwitchEnv(classic(), StandardObserver(), "automatic")
    env.metadata = {**env.metadata, "render_modes": []}
    api_test(env, 200)


def test_the_team_reward_adds_up_to_the_delay_that_was_lost():
    env = TeamSwitchEnv(classic()[0], StandardObserver(), "automatic")
    env.reset()
    at_first, total = int(env.simulation.outcome()["delay"]), 0.0
    with pytest.raises(ValueError, match="cannot take action 3"):
        env.step(3)
    while env.active_train is not None:
        env.step(STOP)
        (reward,) = set(env.rewards.values())
        total += reward
    lost = int(env.simulation.outcome()["delay"]) - at_first
    assert lost > 0
    assert total == pytest.approx(-lost / 6 / env.scenario.horizon)
