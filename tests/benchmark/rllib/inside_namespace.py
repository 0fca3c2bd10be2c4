"""Tests that start Ray. `test_rllib.py` runs them where there is no network."""

import functools

import numpy as np
import pytest
import railways
import ray
import torch
from manual import run_example
from ray.rllib.connectors.connector_v2 import ConnectorV2

from switchfl import ASyncSwitchEnv
from switchfl.core import SwitchCore
from switchfl.observer import DistanceObserver
from switchfl_benchmark.rllib import RLlibSwitchEnv, ppo_config


class RecordingCore(SwitchCore):
    """Keeps each episode's transitions by train."""

    def __init__(self, scenario):
        super().__init__(ASyncSwitchEnv(scenario, DistanceObserver(), skip_forced=True), stop_penalty=3)
        self.episodes = []

    def reset(self, seed=None, options=None):
        self.episodes.append({})
        return super().reset(seed, options)

    def act(self, action):
        decision, transitions = super().act(action)
        for transition in transitions:
            self.episodes[-1].setdefault(f"train_{transition.train}", []).append(transition)
        return decision, transitions


@pytest.fixture(scope="module")
def example():
    yield run_example("RLlib")
    ray.shutdown()


def test_the_example_makes_a_ppo_iteration(example):
    result, algorithm = example["result"], example["algorithm"]
    assert result["env_runners"]["num_env_steps_sampled"] >= 500
    assert 0 < result["env_runners"]["episode_return_mean"] <= 6
    assert np.isfinite(result["learners"]["switches"]["total_loss"])
    before = [weight.clone() for weight in algorithm.get_module("switches").actor.parameters()]
    algorithm.train()
    assert not any(map(torch.equal, before, algorithm.get_module("switches").actor.parameters()))


def test_value_targets_follow_each_train_with_gamma_to_the_tau(example):
    # The second train appears after the first has arrived, and the third is still on its way at the horizon.
    one_by_one = railways.draw(
        """
        ╶──┭────┮──╴
           └────┘
        """,
        *(railways.train((0, 1, railways.E), (0, 10), depart) for depart in (0, 30, 54)),
    )
    endings = set()
    for scenario in one_by_one, railways.classic()[2]:
        config = ppo_config(functools.partial(RecordingCore, scenario), gamma=0.5).env_runners(num_env_runners=0)
        algorithm = config.debugging(seed=0).training(gamma=0.9, lambda_=0.0).build_algo()
        core = algorithm.env_runner.env.envs[0].unwrapped.core
        episodes = algorithm.env_runner.sample(num_episodes=4)
        learner = algorithm.learner_group._learner
        batch = learner._learner_connector(rl_module=learner.module, batch={}, episodes=episodes, shared_data={})

        def value(observation, critic=learner.module["switches"].critic):
            return critic(torch.tensor(observation)).item()

        expected = []
        played = [chains for chains in core.episodes if chains]
        for episode, chains in zip(episodes, played, strict=False):
            assert episode.agent_episodes.keys() == chains.keys()
            assert scenario is not one_by_one or len(chains) == 3
            for chain in ConnectorV2.single_agent_episode_iterator([episode], agents_that_stepped_only=False):
                for step in chains[chain.agent_id]:
                    ends = step.terminal or (step.truncated and step.deadlocked)
                    onward = 0 if ends else value(step.obs if step.truncated else step.next_obs)
                    expected.append(step.reward + 0.9**step.tau * onward)
                    endings.add((step.terminal, step.truncated, step.truncated and step.deadlocked))
        rows = batch["switches"]
        assert rows["value_targets"][rows["loss_mask"]].tolist() == pytest.approx(expected, rel=1e-4, abs=1e-4)
    assert len(endings) == 4


def test_a_masked_action_raises_and_changes_nothing():
    env = RLlibSwitchEnv(RecordingCore(railways.classic()[0]))
    ((agent, seen),) = env.reset(seed=0)[0].items()
    while seen["action_mask"].all():
        ((agent, seen),) = env.step({agent: 0})[0].items()
    assert seen in env.observation_spaces[agent]
    pending = env.core.env.decision
    for action in np.argmin(seen["action_mask"]), 3:
        with pytest.raises(ValueError, match="cannot take action"):
            env.step({agent: action})
    assert env.core.env.decision is pending


def test_the_seed_decides_which_core_plays():
    env = RLlibSwitchEnv([RecordingCore(scenario) for scenario in (railways.classic()[0], railways.busy(0))])
    drawn = [env.reset(seed=seed) and env.cores.index(env.core) for seed in [*range(8)] * 2]
    assert drawn[:8] == drawn[8:]
    assert set(drawn) == {0, 1}
