import numpy as np
import pytest
import railways
from gymnasium import spaces
from manual import run_example
from pettingzoo.test import api_test

from switchfl import ASyncSwitchEnv
from switchfl.observer import DistanceObserver, Observer, StandardObserver
from switchfl.padded_env import PADDED_STOP, PaddedSwitchEnv
from switchfl.simulation import Simulation


class PortSides(Observer):
    def observation_space(self, env, switch):
        return spaces.Box(0, 3, (len(env.switch(switch).ports),), np.int64)

    def observe(self, env, switch):
        return np.array(env.switch(switch).ports), {}


class StandardAndClock(StandardObserver):
    def observation_space(self, env, switch):
        return spaces.Box(-1, env.scenario.horizon, (super().observation_space(env, switch).shape[0] + 1,), np.int64)

    def observe(self, env, switch):
        observation, info = super().observe(env, switch)
        return np.append(observation, env.tick), info


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "observer", [StandardObserver(), DistanceObserver(), PortSides(), StandardAndClock()], ids=type
)
def test_it_is_a_pettingzoo_env_with_one_pair_of_spaces(observer):
    env = PaddedSwitchEnv(ASyncSwitchEnv(railways.classic()[0], observer))
    assert len({len(switch.ports) for switch in env.switches}) == 2
    assert len({repr((env.observation_space(agent), env.action_space(agent))) for agent in env.possible_agents}) == 1
    api_test(env, 50)


def test_it_plays_the_episode_of_the_plain_env():
    scenario = railways.classic()[1]
    plain, padded = ASyncSwitchEnv(scenario), PaddedSwitchEnv(ASyncSwitchEnv(scenario))
    engine = Simulation([scenario], observer=StandardObserver(), every_decision=True)
    padded.reset()
    engine.reset()
    for action in railways.turns(plain):
        seen, reward, *_ = padded.last()
        *exits, stop = np.flatnonzero(plain.action_mask(plain.agent_selection))
        assert np.flatnonzero(seen["action_mask"]).tolist() == [*exits, PADDED_STOP]
        assert seen["observation"].tolist() == engine.observation.tolist()
        assert reward == plain.last()[1]
        padded.step(PADDED_STOP if action == stop else action)
        engine.act(2 if action == stop else action - plain.first_action)
    assert np.array_equal(padded.train_actions, plain.train_actions)


def test_a_padding_action_is_not_taken_for_stop():
    env = PaddedSwitchEnv(ASyncSwitchEnv(railways.classic()[0]))
    env.reset()
    assert env.switch(env.agent_selection).stop_action == 4
    with pytest.raises(ValueError, match="cannot take action 4"):
        env.step(4)


def test_last_before_a_reset_asks_for_one():
    with pytest.raises(RuntimeError, match="reset"):
        PaddedSwitchEnv(ASyncSwitchEnv(railways.classic()[0])).last()


def test_tianshou_collects_whole_episodes():
    pytest.importorskip("tianshou", reason="Tianshou has an environment of its own; see docs/frameworks.md")
    example = run_example("Tianshou")
    steps, _ = example["collector"].buffer.sample(0)
    assert len(steps) == example["collected"].n_collected_steps > 20
    assert steps.done.sum() == 2
    assert steps.obs.mask[np.arange(len(steps)), steps.act].all()
    # The same actions in our own env give the same turns and rewards.
    env, first = example["make_env"]().env, steps[: steps.done.argmax() + 1]
    env.reset(seed=0)
    for step in first:
        assert step.obs.agent_id == env.agent_selection
        env.step(step.act)
        assert step.rew.tolist() == list(env.rewards.values())
    assert first.rew.any()
    assert env.active_train is None
