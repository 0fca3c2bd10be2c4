"""The relinked batches and the targets that the losses get, against `SwitchCore`'s transitions."""

import dataclasses
import functools

import numpy as np
import pytest
import torch
from benchmarl.experiment import Experiment
from benchmarl.models import MlpConfig
from railways import busy, classic
from tensordict import TensorDict
from torchrl.envs import StepCounter

from switchfl import ASyncSwitchEnv
from switchfl.core import SwitchCore
from switchfl_benchmark.benchmarl import (
    BatchedTask,
    SemiMdpIppoConfig,
    SemiMdpIqlConfig,
    SemiMdpMappoConfig,
    experiment_config,
)
from switchfl_benchmark.benchmarl.relinking import Relinker
from switchfl_benchmark.torchrl import GROUP, BatchedSwitchEnv, Rewards, random_policy
from switchfl_benchmark.torchrl.task_env import FourPortObserver

SCENARIOS = [busy(0), classic()[1], classic()[2], classic()[3], dataclasses.replace(classic()[0], horizon=40)]
GAMMA, LAMBDA = 0.97, 0.8
REWARDS = Rewards(stop_penalty=3, team_share=0.25, per_horizon=True, deadlock_penalty=2, truncation_penalty=0.5)


@functools.cache
def stream():
    """Random play, long enough for every transition of each world's first episode to come out."""
    torch.manual_seed(0)
    env = BatchedSwitchEnv(SCENARIOS, len(SCENARIOS), rewards=REWARDS, hold=1, state=True)
    batch = env.rollout(700, random_policy, break_when_any_done=False)
    assert (batch["decision", "episode"][:, -20] > 0).all()
    batch[GROUP, "log_prob"] = torch.zeros(*batch.shape, 1)
    return batch


@functools.cache
def core_transitions():
    """By (world, train, tick), from the same choices in `SwitchCore`, each with its reward under `REWARDS`."""
    found = {}
    for world, scenario in enumerate(SCENARIOS):
        env = ASyncSwitchEnv(scenario, observer=FourPortObserver(), skip_forced=True)
        core, actions = SwitchCore(env, stop_penalty=3), iter(stream()[GROUP, "action"][world, :, 0].tolist())
        decision = core.reset()
        while decision:
            action = next(actions)
            decision, closed = core.act(env.switch_action(action))
            for each in closed:
                reward = (0.75 * each.reward + 0.25 * each.team_reward / len(scenario.trains)) / scenario.horizon
                reward -= each.truncated * (0.5 + 2 * each.deadlocked)
                found[world, each.train, each.t] = each._replace(reward=reward)
    return found


def first_episodes(linked):
    """The row of each (world, train, tick)."""
    columns = zip(*(linked["decision", name].tolist() for name in ("world", "train", "tick", "episode")), strict=True)
    return [(tuple(key), row) for row, (*key, episode) in enumerate(columns) if episode == 0]


def test_the_episodes_hold_every_kind_of_ending():
    endings = {(each.terminal, each.truncated, each.deadlocked) for each in core_transitions().values()}
    assert {(False, False, False), (True, False, False), (False, True, True), (False, True, False)} <= endings


@pytest.mark.parametrize("steps_a_batch", [700, 25])
@pytest.mark.parametrize("bootstrap", [True, False])
def test_every_transition_of_the_core_comes_exactly_once(steps_a_batch, bootstrap):
    relinker, expected = Relinker(bootstrap), core_transitions()
    linked = torch.cat([relinker(part) for part in stream().split(steps_a_batch, dim=1)])
    rows = first_episodes(linked)
    assert sorted(key for key, _ in rows) == sorted(expected)
    got = {key: value.numpy() for key, value in linked.flatten_keys().items()}
    for key, row in rows:
        each = expected[key]
        assert got["steps_to_next_obs"][row] == each.tau
        assert got["next.switches.reward"][row].item() == pytest.approx(each.reward, abs=1e-6)
        ended = each.terminal or (each.truncated and (each.deadlocked or not bootstrap))
        assert got["next.switches.terminated"][row] == ended
        assert np.array_equal(got["switches.observation"][row, 0], each.obs)
        assert np.array_equal(got["next.switches.observation"][row, 0], next_observation(each))
        assert np.array_equal(got["next.state"][row, : len(each.obs)], next_observation(each))
        if each.next_mask is not None:
            assert got["next.switches.action_mask"][row].sum() == each.next_mask.sum()


def next_observation(transition):
    return transition.obs if transition.next_obs is None else transition.next_obs


def test_abandoned_episodes_leave_nothing_behind():
    torch.manual_seed(0)
    env, relinker = BatchedSwitchEnv(classic(), 2).append_transform(StepCounter(15)), Relinker()
    for part in env.rollout(150, random_policy, break_when_any_done=False).split(10, dim=1):
        linked = relinker(part)
        assert linked["next", GROUP, "observation"].abs().sum(-1).all()
    assert 0 < len(relinker._open[0]) <= 2 * 2 * 6


def test_relinking_holds_where_numpys_integers_have_32_bits(monkeypatch):
    expected, arange = Relinker()(stream()), np.arange
    monkeypatch.setattr(np, "arange", lambda *limits, dtype=np.int32: arange(*limits, dtype=dtype))
    assert (Relinker()(stream()) == expected).all()


def algorithm(config, folder):
    model = MlpConfig(num_cells=[8], layer_class=torch.nn.Linear, activation_class=torch.nn.Tanh)
    settings = experiment_config(gamma=GAMMA, save_folder=folder, loggers=[], create_json=False)
    task = BatchedTask("classic", observer="standard", training_scenarios=1, validation_scenarios=1)
    return Experiment(task, dataclasses.replace(config, bootstrap_truncation=True), model, 0, settings).algorithm


@torch.no_grad()
def test_the_q_target_is_the_best_allowed_value_at_the_next_switch(tmp_path):
    iql = algorithm(SemiMdpIqlConfig.get_from_yaml(), tmp_path)
    loss, batch = iql.get_loss_and_updater(GROUP)[0], iql.process_batch(GROUP, stream())
    targets = loss.value_estimator.value_estimate(batch, target_params=loss.target_value_network_params)
    network, masked_matters = iql.get_policy_for_loss(GROUP)[0], False
    for key, row in first_episodes(Relinker()(stream())):
        each, expected = core_transitions()[key], core_transitions()[key].reward
        if not (each.terminal or (each.truncated and each.deadlocked)):
            seen = TensorDict({GROUP: TensorDict(observation=next_observation(each)[None], batch_size=[1])})
            values = network(seen)[GROUP, "action_value"][0]
            best = values[batch["next", GROUP, "action_mask"][row, 0]].max()
            expected += GAMMA**each.tau * best.item()
            masked_matters |= bool(best < values.max())
        assert targets[row].item() == pytest.approx(expected, abs=1e-4)
    assert masked_matters


@pytest.mark.parametrize("config", [SemiMdpIppoConfig, SemiMdpMappoConfig])
@torch.no_grad()
def test_advantages_run_along_each_trains_way(config, tmp_path):
    ppo = algorithm(dataclasses.replace(config.get_from_yaml(), lmbda=LAMBDA), tmp_path)
    batch, linked = ppo.process_batch(GROUP, stream()), Relinker()(stream())
    values = ppo.get_loss_and_updater(GROUP)[0].critic_network(linked.exclude("next"))[GROUP, "state_value"]
    rows, advantages = dict(first_episodes(linked)), {}
    for (world, train, tick), row in reversed(rows.items()):
        each = core_transitions()[world, train, tick]
        if each.next_switch:
            onward = rows[world, train, tick + each.tau]
            beyond = values[onward].item() + LAMBDA * advantages[onward]
        else:
            beyond = 0 if each.terminal or each.deadlocked else values[row].item()
        advantages[row] = each.reward + GAMMA**each.tau * beyond - values[row].item()
    got = batch[GROUP, "advantage"].flatten()[list(advantages)]
    torch.testing.assert_close(got, torch.tensor(list(advantages.values())), atol=1e-4, rtol=0)
