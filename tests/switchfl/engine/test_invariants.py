"""What must hold in every episode, checked under random play."""

import collections

import numpy as np
import pytest
from railways import busy, tangle, turns

from switchfl import ASyncSwitchEnv
from switchfl.core import SwitchCore
from switchfl.engine.setup import setup_of
from switchfl.engine.state import UNREACHABLE
from switchfl.engine.timing import delay, total_delay

pytestmark = pytest.mark.parametrize("departures", ["automatic", "signalled"])


def envs(departures, tangles=150):
    for seed, scenario in enumerate([*map(busy, range(3)), *map(tangle, range(tangles))]):
        yield seed, ASyncSwitchEnv(scenario, departures=departures)


def meets_head_on(world, handle):
    """Walks the track ahead, without looking at any reservation."""
    nodes, trains = world.track.nodes, world.trains
    node, ahead = trains[handle].node, nodes[trains[handle].node].ahead[trains[handle].exit]
    for _ in range(len(nodes)):
        if ahead < 0:
            return False
        other = world.resources[nodes[ahead].resource].occupant
        if other >= 0 and other != handle:
            its_next = nodes[trains[other].node].ahead[trains[other].exit]
            if its_next >= 0 and nodes[its_next].resource == nodes[node].resource:
                return True
        if nodes[ahead].junction:
            return False
        node, ahead = ahead, nodes[ahead].ahead[0]
    return False


def test_no_head_on_meeting_and_no_orphan_reservation(departures):
    for seed, env in envs(departures):
        world, checked = env.world, -1
        for _ in turns(env, seed):
            if world.tick == checked:
                continue
            checked, trains = world.tick, world.trains
            on_map = np.flatnonzero(trains["node"] >= 0)
            assert not any(meets_head_on(world, handle) for handle in on_map), (seed, world.tick)
            held = collections.Counter([*trains["line"][on_map], *trains["granted_line"][trains["granted_line"] >= 0]])
            assert held == {line: count for line, count in enumerate(world.reservations["holders"]) if count}
        assert world.reservations["holders"].sum() == (world.trains["node"] >= 0).sum()


def test_a_train_once_called_deadlocked_never_moves(departures):
    found = 0
    for seed, env in envs(departures):
        frozen = {}
        for _ in turns(env, seed):
            if env.tick % 5 == 0:
                for handle in env.deadlocked_trains:
                    frozen.setdefault(handle, env.world.trains[handle].node)
        assert all(env.world.trains[handle].node == node for handle, node in frozen.items()), seed
        assert set(frozen) <= set(env.deadlocked_trains)
        found += len(frozen)
    assert found > 20


def test_delivered_trains_served_every_stop_that_has_a_route(departures):
    served = 0
    for seed, env in envs(departures):
        list(turns(env, seed, stop_share=0))
        platforms, stops = env.simulation.episode.platforms, env.world.timetable.stops
        for train in env.world.trains[env.arrival_times >= 0]:
            own = platforms[train.first_platform : train.end_platform]
            for stop in set(own["stop"]):
                if stops[stop].route_table >= 0:
                    assert own["stopped"][own["stop"] == stop].any(), seed
                    assert train.arrival >= stops[stop].earliest_departure
                    served += 1
    assert served > 10


def test_routing_never_puts_a_target_out_of_reach(departures):
    for seed, env in envs(departures):
        list(turns(env, seed))
        distances, planned = env.world.timetable.distances, setup_of(env.scenario).trains
        for train, at_start in zip(env.world.trains, planned, strict=True):
            if train.node >= 0 and distances[at_start.route_table, train.start] < UNREACHABLE:
                assert distances[train.route_table, train.node] < UNREACHABLE, seed


def test_observations_lie_in_their_space(departures):
    for seed, env in envs(departures, tangles=15):
        for step, _ in enumerate(turns(env, seed)):
            for agent in env.agents if step % 200 == 0 else [env.agent_selection]:
                assert env.observation_space(agent).contains(env.observe(agent))


def test_every_decision_closes_once_and_rewards_telescope(departures):
    for seed, env in envs(departures, tangles=60):
        core, rng = SwitchCore(env, stop_penalty=0), np.random.default_rng(seed)
        opened, closed, first_delay, team_delay = [], [], {}, {}
        decision = core.reset()
        while decision is not None:
            opened.append((decision.train, decision.t, decision.switch))
            first_delay.setdefault(decision.train, delay(env.world, env.world.trains[decision.train]))
            team_delay[decision.t] = total_delay(env.world)
            decision, transitions = core.act(rng.choice(np.flatnonzero(decision.mask)))
            closed += transitions
        team_delay[env.tick] = total_delay(env.world)
        assert sorted((each.train, each.t, each.switch) for each in closed) == sorted(opened)
        for handle, before in first_delay.items():
            chain = [each for each in closed if each.train == handle]
            assert all(each.tau >= 1 for each in chain)
            assert [(each.t + each.tau, each.next_switch) for each in chain[:-1]] == [
                (e.t, e.switch) for e in chain[1:]
            ]
            assert [each.terminal or each.truncated for each in chain] == [False] * (len(chain) - 1) + [True]
            assert chain[-1].terminal == (env.arrival_times[handle] >= 0) != chain[-1].truncated
            assert sum(each.reward for each in chain) == before - delay(env.world, env.world.trains[handle])
        for each in closed:
            if each.t + each.tau in team_delay:
                assert each.team_reward == team_delay[each.t] - team_delay[each.t + each.tau]
