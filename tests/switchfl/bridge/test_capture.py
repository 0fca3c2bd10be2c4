import copy
import dataclasses
from fractions import Fraction

import numpy as np
import pytest
from flatland.envs.malfunction_effects_generators import (
    ConditionalMalfunctionEffectsGenerator,
    MalfunctionEffectsGenerator,
)
from flatland.envs.rail_env import RailEnv
from flatland.envs.rail_generators import sparse_rail_generator
from railways import breakdown_generator, busy, busy_rail_env, tangle, turns

from switchfl import ASyncSwitchEnv, Scenario, ScenarioError
from switchfl.bridge.kept_map import KeptMap
from switchfl.engine.network import network_of
from switchfl.scenario import Breakdown


def sparse_env(**options):
    return RailEnv(30, 30, sparse_rail_generator(max_num_cities=3), number_of_agents=5, random_seed=3, **options)


@pytest.mark.parametrize(
    "make",
    [
        busy_rail_env,
        lambda: busy_rail_env(line_length=3),
        lambda: sparse_env(effects_generator=MalfunctionEffectsGenerator(breakdown_generator(0.2))),
    ],
)
@pytest.mark.parametrize("used", [False, True])
def test_the_captured_episode_is_the_one_the_env_then_plays(make, used):
    rail_env = make()
    rail_env.reset(random_seed=1)
    if used:
        rail_env.step({})
        rail_env.reset(random_seed=2)
    env = ASyncSwitchEnv(Scenario.from_rail_env(rail_env))
    list(turns(env))
    breakdowns, rewards = [], np.zeros(len(rail_env.agents))
    for tick, actions in enumerate(env.train_actions.tolist(), 1):
        before = [agent.malfunction_handler.num_malfunctions for agent in rail_env.agents]
        rewards += list(rail_env.step(dict(enumerate(actions)))[1].values())
        for agent, count in zip(rail_env.agents, before, strict=True):
            if agent.malfunction_handler.num_malfunctions > count:
                breakdowns.append(Breakdown(tick, agent.handle, agent.malfunction_handler.malfunction_down_counter + 1))
    assert breakdowns == [each for each in env.scenario.breakdowns if each.tick <= env.tick] != []
    assert [agent.arrival_time or -1 for agent in rail_env.agents] == env.arrival_times.tolist()
    score = rail_env.rewards.normalize(*rewards, num_agents=len(rewards), max_episode_steps=env.scenario.horizon)
    assert score == pytest.approx(env.simulation.outcome().score, abs=1e-12)


def test_breakdown_draws_wrap_around_after_a_million():
    rail_env = busy_rail_env()
    rail_env.reset(random_seed=1)
    rail_env.malfunction_generator._rand_idx = 10**6 - 100
    generator, rng = copy.deepcopy((rail_env.malfunction_generator, rail_env.np_random))
    scenario = Scenario.from_rail_env(rail_env)
    drawn = [(tick, train, generator.generate(rng)) for tick in range(1, scenario.horizon + 1) for train in range(12)]
    assert {(tick, train, hit.num_broken_steps) for tick, train, hit in drawn if hit} >= set(scenario.breakdowns)
    assert len(scenario.breakdowns) > 5


@pytest.mark.parametrize("options", [{}, {"line_length": 3}, {"speed_ratio_map": None, "grid_mode": True}])
def test_a_kept_map_draws_flatlands_own_timetables(options):
    kept = KeptMap(busy_rail_env(**options))
    for seed in range(3):
        fresh = busy_rail_env(**options)
        fresh.reset(random_seed=seed)
        assert kept.scenario(seed) == Scenario.from_rail_env(fresh)


@pytest.mark.parametrize("resets", [0, 1, 2])
def test_an_env_with_the_stock_generator_keeps_its_map(resets):
    rail_env = sparse_env()
    for _ in range(resets):
        rail_env.reset()
    kept = KeptMap(rail_env)
    if not resets:
        rail_env.reset()
    first, second = kept.scenario(0), kept.scenario(1)
    assert np.array_equal(first.grid, rail_env.rail.grid) and network_of(first) is network_of(second)
    assert first.trains != second.trains
    assert all(rail_env.rail.is_valid_configuration((train.start[:2], train.start[2])) for train in first.trains)


@pytest.mark.parametrize("scenario", [busy(0), tangle(1), tangle(3)])
def test_export_and_capture_are_inverse(scenario):
    assert Scenario.from_rail_env(scenario.to_rail_env()) == scenario


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"acceleration_delta": 0.5}, "acceleration_delta"),
        ({"braking_delta": -0.2}, "braking_delta"),
        ({"remove_agents_at_target": False}, "remove_agents_at_target"),
        ({"effects_generator": ConditionalMalfunctionEffectsGenerator(0.1, 1, 2)}, "ConditionalMalfunctionEffects"),
    ],
)
def test_what_cannot_be_reproduced_is_refused_by_name(options, cause):
    rail_env = sparse_env(**options)
    rail_env.reset()
    for use in (Scenario.from_rail_env, ASyncSwitchEnv):
        with pytest.raises(ScenarioError, match=cause):
            use(rail_env)


def test_an_env_that_is_not_freshly_reset_is_refused():
    rail_env = sparse_env()
    with pytest.raises(ScenarioError, match="reset"):
        Scenario.from_rail_env(rail_env)
    rail_env.reset()
    rail_env.step({})
    with pytest.raises(ScenarioError, match="under way"):
        Scenario.from_rail_env(rail_env)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"trains": ()}, "no trains"),
        ({"horizon": 10**7}, "horizon"),
        ({"grid": np.full((32, 32), 7)}, "standard cells"),
        ({"level_free": [(0, 0)]}, "not a crossing"),
        ({"breakdowns": [Breakdown(1, 0, 5), Breakdown(3, 0, 5)]}, "still broken"),
        ({"trains": [busy(0).trains[0]._replace(speed=Fraction(3, 2))]}, "speed"),
        ({"trains": [busy(0).trains[0]._replace(start=(99, 0, 0))]}, "off the map"),
    ],
)
def test_an_invalid_scenario_names_its_fault(change, cause):
    with pytest.raises(ScenarioError, match=cause):
        dataclasses.replace(busy(0), **change)
