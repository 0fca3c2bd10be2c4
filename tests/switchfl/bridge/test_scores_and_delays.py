"""A `RailEnv` brings its rewards and its departure delays."""

import pickle

import pytest
from episodes import played
from flatland.envs import rewards
from flatland.envs.malfunction_effects_generators import IntermediateStopMalfunctionEffectsGenerator
from flatland.envs.rail_env import RailEnv
from railways import busy_rail_env, delayed, tangle, with_stock_delays
from saved_envs import state_of, stock_env

from switchfl import ASyncSwitchEnv, Scenario, ScenarioError
from switchfl.bridge.delays import DRAWN_ANEW
from switchfl.bridge.files import from_bytes
from switchfl.scenario import DEFAULT_SCORE, ECML_2026, Score


def env_with(**attributes):
    env = tangle(1).to_rail_env()
    vars(env).update(attributes)
    return env


class Strict(rewards.DefaultRewards):
    def __init__(self):
        super().__init__(cancellation_time_buffer=7, collision_factor=3)


class Generous(rewards.ECML2026Rewards):
    def step_reward(self, *args, **kwargs):
        return 0


@pytest.mark.parametrize(
    ("make", "score"),
    [
        (rewards.DefaultRewards, DEFAULT_SCORE),
        (rewards.ECML2026Rewards, ECML_2026),
        (rewards.BaseECML2026Rewards, ECML_2026),
        (Strict, Score(cancellation_time_buffer=7, collision_factor=3)),
    ],
)
def test_the_score_follows_the_env(make, score):
    env = env_with(rewards=make())
    scenario = Scenario.from_rail_env(env)
    assert scenario.score == Scenario.from_rail_env(scenario.to_rail_env()).score == score
    simulation = played(scenario)
    earned = [each for row in simulation.train_actions.tolist() for each in env.step(dict(enumerate(row)))[1].values()]
    figure = env.rewards.normalize(*earned, num_agents=len(env.agents), max_episode_steps=scenario.horizon)
    assert simulation.outcome().score == pytest.approx(figure, abs=1e-12)


@pytest.mark.parametrize("make", [Generous, rewards.PunctualityRewards, rewards.BasicMultiObjectiveRewards])
def test_other_rewards_are_refused_by_name(make):
    for take in (Scenario.from_rail_env, ASyncSwitchEnv):
        with pytest.raises(ScenarioError, match=f"the rewards {make.__name__} are not supported"):
            take(env_with(rewards=make()))


def test_only_an_env_that_changes_step_is_refused():
    class Labelled(RailEnv):
        pass

    class Shaped(RailEnv):
        def step(self, action_dict):
            return super().step({})

    env = env_with()
    env.__class__ = Labelled
    assert Scenario.from_rail_env(env) == tangle(1)
    env.__class__ = Shaped
    with pytest.raises(ScenarioError, match="Shaped changes RailEnv's step"):
        Scenario.from_rail_env(env)


@pytest.mark.parametrize("value", [-1, float("nan"), float("inf"), "3", True])
def test_a_bad_parameter_is_refused_by_name(value):
    with pytest.raises(ScenarioError, match="collision_factor must be a number"):
        tangle(1).with_score(Score(collision_factor=value))


def test_flatlands_delays_are_drawn_anew_and_alike_from_env_map_and_file():
    env = with_stock_delays(busy_rail_env(trains=4))
    switch_env = ASyncSwitchEnv(env)
    switch_env.reset(seed=3)
    env.reset(random_seed=3)
    scenario, loaded = Scenario.from_rail_env(env), from_bytes(pickle.dumps(state_of(env)))
    assert scenario.delays[:3] == (0.1, 2, 5)
    assert scenario == switch_env.scenario == loaded
    assert scenario.notes == switch_env.scenario.notes == loaded.notes == (DRAWN_ANEW,)
    switch_env.reset(seed=4)
    assert switch_env.scenario.delays.seed != scenario.delays.seed


def test_an_export_keeps_its_delays_through_a_flatland_file():
    scenario = delayed(tangle(2), 2)
    content = pickle.dumps(state_of(scenario.to_rail_env()))
    assert from_bytes(content).delays == Scenario.from_rail_env(stock_env(content)).delays == scenario.delays
    assert from_bytes(content).notes == ()


def test_delays_that_begin_late_are_refused():
    env = env_with(effects_generator=IntermediateStopMalfunctionEffectsGenerator(0.1, 2, 5, earliest_malfunction=9))
    with pytest.raises(ScenarioError, match="earliest_malfunction=9"):
        Scenario.from_rail_env(env)
