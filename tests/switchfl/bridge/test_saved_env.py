"""Flatland's files load as what stock Flatland would play."""

import dataclasses
import pickle
import random
from fractions import Fraction

import numpy as np
import pytest
from flatland.envs.agent_utils import Agent
from flatland.envs.malfunction_generators import MalfunctionProcessData
from flatland.envs.observations import TreeObsForRailEnv
from flatland.envs.persistence import RailEnvPersister
from flatland.envs.predictions import ShortestPathPredictorForRailEnv
from railways import E, W, busy, busy_rail_env, tangle
from saved_envs import (
    LINE,
    current_pickle,
    current_state,
    editor_json,
    fresh_env,
    legacy_msgpack,
    legacy_state,
    state_of,
    stock_env,
)

from switchfl import Scenario, rollout
from switchfl.bridge import flatland_compat as flatland
from switchfl.bridge.files import from_bytes
from switchfl.scenario import Stop, Train


def assert_as_stock(state, protocol=4):
    content = pickle.dumps(state, protocol)
    scenario = from_bytes(content, seed=5)
    assert scenario == Scenario.from_rail_env(stock_env(content)) and not scenario.notes
    return scenario


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_a_current_file(protocol):
    scenario = assert_as_stock(current_state(), protocol)
    assert scenario.breakdowns == Scenario.from_rail_env(fresh_env()).breakdowns
    assert scenario.breakdowns and all(train.stops for train in scenario.trains)


def test_breakdowns_are_those_that_stock_flatland_plays():
    scenario, env = from_bytes(current_pickle()), stock_env(current_pickle())
    expected = {(tick + offset, train) for tick, train, length in scenario.breakdowns for offset in range(length - 1)}
    seen = set()
    for tick in range(1, 101):
        env.step({})
        seen |= {(tick, agent.handle) for agent in env.agents if agent.malfunction_handler.in_malfunction}
    assert seen and seen == {each for each in expected if each[0] <= 100}


def test_distance_maps_and_observations_in_the_file_do_no_harm(tmp_path):
    env = busy_rail_env(trains=3)
    env.obs_builder = TreeObsForRailEnv(1, ShortestPathPredictorForRailEnv(3))
    env.reset(random_seed=1)
    RailEnvPersister.save(env, tmp_path / "gare é.pkl", save_distance_maps=True)
    assert Scenario.load(tmp_path / "gare é.pkl") == Scenario.from_rail_env(env)


def test_an_env_that_was_played_and_reset_keeps_its_draws():
    env = fresh_env()
    for _ in range(7):
        env.step({})
    env.reset(random_seed=2)
    assert assert_as_stock(state_of(env)).breakdowns == Scenario.from_rail_env(env).breakdowns


def test_files_from_before_effects_generators():
    state = current_state()
    del state["effects_generator"]
    plain = assert_as_stock(state)
    assert plain == from_bytes(current_pickle())
    state.update(malfunction_cached_rand=np.random.default_rng(0).random(10**6), malfunction_rand_idx=17)
    assert assert_as_stock(state).breakdowns != plain.breakdowns
    state["malfunction"] = MalfunctionProcessData(*MalfunctionProcessData._fields)
    assert not assert_as_stock(state).breakdowns


def test_a_train_that_starts_broken():
    state = current_state()
    state["agents"][2].malfunction_handler.malfunction_down_counter = 40
    assert (1, 2, 40) in assert_as_stock(state).breakdowns


def test_older_agents_with_bare_targets_and_flat_waypoints():
    state = current_state()
    for handle, agent in enumerate(state["agents"]):
        cell = agent.targets[0][0]
        flat = [*(group[0] for group in agent.waypoints[:-1]), flatland.Waypoint(cell, None)]
        agent = agent._replace(targets=tuple(map(np.int32, cell)), waypoints=flat)
        state["agents"][handle] = Agent(*agent[:16]) if handle % 2 else agent
    assert [len(train.stops) for train in assert_as_stock(state).trains] == [1, 0, 1, 0, 1]


def test_with_no_random_state_the_seed_draws_the_breakdowns():
    state = current_state()
    del state["np_random_state"]
    content, before = pickle.dumps(state), random.getstate()
    first, second = from_bytes(content, 1), from_bytes(content, np.int64(2))
    assert random.getstate() == before
    assert first == from_bytes(content, 1) and first.trains == second.trains and first.breakdowns != second.breakdowns
    assert "breakdowns were drawn from seed 2" in second.notes[0]
    with pytest.raises(ValueError, match="must not be negative"):
        from_bytes(content, -1)


def test_a_file_saved_under_way_is_played_from_its_start():
    env = fresh_env()
    for tick in range(90):
        env.step(dict.fromkeys(range(5), 2 if tick < 89 else 4))
    scenario = from_bytes(pickle.dumps(state_of(env)))
    assert scenario.trains == from_bytes(current_pickle()).trains
    assert "played from its start" in scenario.notes[0] and "from seed 0" in scenario.notes[1]


@pytest.mark.parametrize("name", ["a.pkl", "a.mpk"])
def test_legacy_msgpack_gets_flatlands_timetable_for_the_seed(tmp_path, name):
    (tmp_path / name).write_bytes(legacy_msgpack())
    scenario = Scenario.load(tmp_path / name, seed=3)
    assert "no timetable, so one was drawn from seed 3" in scenario.notes[0]
    assert [train.speed for train in scenario.trains] == [1, Fraction(1, 3)]
    env = stock_env(legacy_msgpack(), name)
    env.timetable_generator = flatland.timetable_generator
    env.reset(random_seed=3)
    assert scenario.trains == Scenario.from_rail_env(env).trains
    assert scenario != Scenario.load(tmp_path / name, seed=4)


def test_flatland_2_agents():
    agent = [(0, 6), W, W, (0, 2), False, {"speed": 0.5}, {}, 0, 0, None, None, None]
    scenario = from_bytes(pickle.dumps({"grid": LINE, "agents": [agent], "max_episode_steps": 250}))
    (train,) = scenario.trains
    assert (train.start, train.speed, scenario.horizon) == ((0, 6, W), Fraction(1, 2), 250)
    assert rollout(scenario, "shortest_path", episodes=1).on_time == [1]


def test_a_train_with_no_way_to_its_target_is_reported():
    state = legacy_state()
    state["grid"][0][4] = 0
    (outcome,) = rollout(from_bytes(pickle.dumps(state)), "shortest_path", episodes=1)
    assert (outcome.unreachable, outcome.delivered) == (2, 0)


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf\r\n"])
def test_the_editors_json(mark):
    scenario = from_bytes(mark + editor_json())
    stop = Stop(((0, 3, E), (0, 4, E)), 9, 8)
    assert scenario.trains == (Train((0, 1, E), ((0, 6, E), (0, 6, W)), 2, 20, Fraction(4, 5), (stop,)),)
    assert scenario.horizon == 30


def test_an_exported_scenario_loads_back_equal():
    start, *others = busy(0).trains
    every_heading = tuple((*start.targets[0][:2], heading) for heading in range(4))
    hand_made = dataclasses.replace(busy(0), trains=(start._replace(targets=every_heading), *others))
    for scenario in (busy(1), hand_made, *map(tangle, range(12))):
        assert from_bytes(pickle.dumps(state_of(scenario.to_rail_env()))) == scenario
