import copy
import dataclasses
import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo.test import api_test, seed_test
from railways import breakdown_generator, busy, busy_rail_env, classic, play, turns

from switchfl import ASyncSwitchEnv, ScenarioError
from switchfl.baselines import random_policy, shortest_path_policy
from switchfl.core import SwitchCore
from switchfl.lookahead import LookaheadObserver
from switchfl.observer import Observer
from switchfl.rewards import StandardRewardFunction
from switchfl.utils.build_env import build_standard_async_env


def demo_env(**options):
    return build_standard_async_env(height=30, width=30, max_num_cities=3, num_trains=6, seed=0, **options)


def test_the_published_figures_arise_from_the_rules():
    env = demo_env()
    assert len(env.possible_agents) == 26
    env.reset(seed=0)
    assert env.scenario == classic()[0]
    env = ASyncSwitchEnv(classic()[0])
    decisions = play(env, shortest_path_policy)
    outcome = env.simulation.outcome()
    assert (outcome.delivered, outcome.ticks, outcome.delay) == (6, 93, -139)
    assert (len(decisions), len({decision.switch for decision in decisions})) == (53, 22)
    for policy, expected in ((shortest_path_policy, 51), (random_policy(np.random.default_rng(0)), 10)):
        envs = [ASyncSwitchEnv(scenario) for scenario in classic()]
        for env in envs:
            play(env, policy)
        assert sum((env.arrival_times >= 0).sum() for env in envs) == expected


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"departures": "signalled", "malfunction_generator": breakdown_generator()},
        {"observer": LookaheadObserver()},
    ],
)
def test_pettingzoo_conformance(options):
    api_test(demo_env(**options), num_cycles=100)
    seed_test(lambda: demo_env(**options), num_cycles=100)


def test_a_loop_that_never_checks_for_the_end_runs_through():
    env, rng = demo_env(), np.random.default_rng(0)
    env.reset(seed=0)
    for agent in env.agent_iter():
        env.observe(agent)
        env.step(rng.choice(np.flatnonzero(env.infos[agent]["action_mask"])))
    assert env.agents == []
    with pytest.raises(RuntimeError, match=r"over.*reset"):
        env.step(4)
    env.reset(seed=0)
    assert len(env.agents) == 26


def test_idle_switches_allow_only_stop_and_see_no_train():
    env = ASyncSwitchEnv(busy(0))
    for step, _ in enumerate(turns(env)):
        for agent in set(env.agents) - {env.agent_selection} if step % 100 == 0 else ():
            mask, ports = env.infos[agent]["action_mask"], len(env.switch(agent).ports)
            assert np.flatnonzero(mask).tolist() == [env.action_space(agent).n - 1]
            assert (env.observe(agent)[2 + ports :] == -1).all()


def test_the_observation_names_the_target_and_every_delay_level_occurs():
    levels = set()
    for scenario in classic()[:3]:
        env = ASyncSwitchEnv(scenario)
        for decision in play(env, shortest_path_policy):
            switch = env.switch(decision.switch)
            row, column, port, flags, *target, level = decision.info["reduced_obs"]
            ports = len(switch.ports)
            assert (row, column, *target) == (
                switch.row,
                switch.column,
                *scenario.trains[decision.train].targets[0][:2],
            )
            assert decision.obs[2 : 2 + ports].tolist() == [flags >> each & 1 for each in range(ports)]
            assert decision.obs[2 + ports + 2 * port :][:2].tolist() == target
            assert decision.obs[2 + 3 * ports + port] == level
            levels.add(level)
    assert levels == {0, 1, 2}


def test_infos_name_the_next_switch_and_the_arrived_trains():
    env, expected = ASyncSwitchEnv(classic()[0]), {}
    env.reset()
    while (decision := env.decision) is not None:
        assert expected.pop(decision.train, decision.switch) == decision.switch
        env.step(shortest_path_policy(env, decision.switch, decision.train, decision.mask))
        info = env.infos[decision.switch]
        expected[decision.train] = env.possible_agents[info["next_switch"]] if info["next_switch"] >= 0 else None
        assert info["arrived_trains"].tolist() == (env.arrival_times >= 0).tolist()
    assert expected == dict.fromkeys(range(6))


class Toll(StandardRewardFunction):
    def extra_reward(self, ctx):
        assert self.rail_env._elapsed_steps == ctx.decision.t + ctx.tau
        return -0.5


def test_last_pays_out_every_reward_once():
    totals = []
    for reward_func in (StandardRewardFunction(None, stop_penalty=7), Toll(stop_penalty=7)):
        env, rng = ASyncSwitchEnv(classic()[1], reward_func=reward_func), np.random.default_rng(0)
        env.reset()
        paid = announced = 0
        for _ in env.agent_iter():
            _, reward, terminated, truncated, info = env.last()
            env.step(None if terminated or truncated else rng.choice(np.flatnonzero(info["action_mask"])))
            paid, announced = paid + reward, announced + sum(env.rewards.values())
        assert paid == announced < -7 * env.simulation.outcome().unforced_stops
        totals.append(paid)
    assert totals[0] - totals[1] == 0.5 * env.simulation.outcome().decisions


class TrainsOnTheMap(Observer):
    def observation_space(self, env, switch):
        return spaces.Discrete(13)

    def observe(self, env, switch):
        count = sum(agent.current_configuration is not None for agent in env.rail_env.agents)
        return count, {"action_mask": env.action_mask(switch)}


def test_a_custom_observer_sees_a_current_rail_env_with_no_future_breakdown():
    env = ASyncSwitchEnv(busy(1), observer=TrainsOnTheMap())
    for _ in turns(env):
        assert env.last()[0] == (env.world.trains["node"] >= 0).sum()
        known = env.rail_env.effects_generator.effects_generators[0].breakdowns
        assert known == [each for each in env.scenario.breakdowns if each.tick <= env.tick]


def test_breakdowns_given_as_plain_tuples_reach_the_rail_env():
    env = ASyncSwitchEnv(dataclasses.replace(classic()[0], breakdowns=[(1, 2, 500)]))
    env.reset()
    assert [agent.handle for agent in env.rail_env.agents if agent.malfunction_handler.in_malfunction] == [2]


def trace(env, seed):
    return [(env.agent_selection, env.last()[0].tolist(), env.last()[1], action) for action in turns(env, seed)]


def test_a_reused_env_equals_a_fresh_one_and_leaves_global_random_state_alone():
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    used = ASyncSwitchEnv(busy_rail_env())
    first, other = trace(used, 5), trace(used, np.int64(6))
    assert used.rail_env.agents and used.scenario.breakdowns
    assert trace(used, 5) == first == trace(ASyncSwitchEnv(busy_rail_env()), 5) != other
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


def test_unseeded_resets_continue_the_stream_of_the_last_seed():
    one, other = demo_env(), demo_env()
    seen = []
    for seed in (3, None, None):
        one.reset(seed=seed)
        other.reset(seed=seed)
        assert one.scenario == other.scenario not in seen
        seen.append(one.scenario)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("observer", [None, LookaheadObserver()])
def test_a_copy_made_mid_episode_plays_on_alone(duplicate, observer):
    env = ASyncSwitchEnv(busy_rail_env(), observer=observer)
    rest = []
    for step, action in enumerate(turns(env, 2)):
        if step == 60:
            assert env.rail_env is not None
            twin = duplicate(env)
        if step >= 60:
            rest.append((action, env.last()[0].tolist(), env.last()[1]))
    for action, observation, reward in rest:
        assert (twin.last()[0].tolist(), twin.last()[1]) == (observation, reward)
        twin.step(action)
    assert np.array_equal(twin.train_actions, env.train_actions)
    assert trace(twin, 9) == trace(env, 9)


@pytest.mark.parametrize(
    ("action", "cause"), [(99, "actions are 0 to"), (-1, "actions are"), (1.5, "whole"), (None, "whole")]
)
def test_a_bad_action_names_its_cause_and_changes_nothing(action, cause):
    env = ASyncSwitchEnv(classic()[0])
    env.reset()
    before = pickle.dumps(env)
    with pytest.raises(ValueError, match=f"{env.agent_selection}.*{cause}"):
        env.step(action)
    with pytest.raises(ValueError, match="port where the train is waiting"):
        env.step((env.first_action + 2) % 4)
    assert pickle.dumps(env) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"height": 10, "width": 10}, "too small"),
        ({"num_trains": 0}, "no trains"),
        ({"max_num_cities": 1}, "at least 2 cities"),
        ({"max_rails_between_cities": 0}, "max_rails_between_cities must be at least 1"),
        ({"line_length": 1}, "line_length .* at least 2"),
        ({"width": 10**6}, "each side"),
    ],
)
def test_impossible_maps_are_refused(options, cause):
    with pytest.raises(ScenarioError, match=cause):
        build_standard_async_env(**options)


def test_other_mistakes_are_named():
    with pytest.raises(ValueError, match="automatic, signalled"):
        ASyncSwitchEnv(classic()[0], departures="manual")
    with pytest.raises(TypeError, match="RailEnv or a Scenario"):
        ASyncSwitchEnv("map.pkl")
    with pytest.raises(RuntimeError, match="reset"):
        ASyncSwitchEnv(classic()[0]).step(4)
    with pytest.raises(RuntimeError, match="reset"):
        ASyncSwitchEnv(classic()[0]).last()
    for name, mistake in (("observer", "lookahead"), ("observer", LookaheadObserver), ("reward_func", "arrival")):
        with pytest.raises(TypeError, match=f"{name} must be an instance"):
            ASyncSwitchEnv(classic()[0], **{name: mistake})
    with pytest.raises(ValueError, match="another map"):
        ASyncSwitchEnv(classic()[0]).reset(options={"scenario": busy(0)})
    with pytest.raises(TypeError, match="must be a Scenario, not str"):
        ASyncSwitchEnv(classic()[0]).reset(options={"scenario": "map.pkl"})


def test_the_package_loads_no_heavy_library_and_runs_without_the_compiler(tmp_path):
    busy(0).save(tmp_path / "busy")
    program = f"""
import sys
from switchfl import ASyncSwitchEnv, Scenario, VectorSwitchEnv, rollout
from switchfl.lookahead import LookaheadObserver
scenario = Scenario.load({str(tmp_path / "busy")!r})
vector = VectorSwitchEnv(scenario, 3, observer=LookaheadObserver())
info = vector.reset()[1]
for _ in range(40):
    observations, *_, info = vector.step(info["action_mask"].argmax(axis=1))
(env := ASyncSwitchEnv(scenario)).reset()
env.step(env.last()[4]["action_mask"].argmax())
print(rollout(scenario, "random")[0].item(), observations.sum().round(3), env.last()[0])
assert not {{"torch", "hydra", "flatland"}} & set(sys.modules)
"""
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env={**os.environ, "NUMBA_DISABLE_JIT": flag})
        for flag in "01"
    }
    assert len(outputs) == 1


def test_a_python_observer_sees_only_the_breakdowns_that_have_begun():
    class Nosy(Observer):
        def observation_space(self, env, switch):
            return spaces.Discrete(1 + len(env.scenario.breakdowns))

        def observe(self, env, switch):
            assert env.simulation.scenario is env.scenario and env.rail_env._elapsed_steps == env.tick
            return env.scenario.breakdowns, {}

    scenario = busy(0)
    env, seen = ASyncSwitchEnv(scenario, observer=Nosy(), skip_forced=True), set()
    assert env.observation_space(env.possible_agents[0]).n == 1
    for _ in turns(env):
        known = env.last()[0]
        assert known == tuple(breakdown for breakdown in scenario.breakdowns if breakdown.tick <= env.tick)
        seen.add(len(known))
    assert len(seen) > 3 and env.scenario is scenario
    assert [agent.arrival_time or -1 for agent in env.rail_env.agents] == env.arrival_times.tolist()
    env.reset()
    assert len(env.last()[0]) == min(seen)


def test_a_stop_penalty_must_be_finite():
    with pytest.raises(ValueError, match="stop_penalty must be a finite number"):
        ASyncSwitchEnv(busy(0), reward_func=StandardRewardFunction(stop_penalty=float("nan")))
    with pytest.raises(ValueError, match="stop_penalty must be a finite number"):
        SwitchCore(ASyncSwitchEnv(busy(0)), stop_penalty=float("nan"))
