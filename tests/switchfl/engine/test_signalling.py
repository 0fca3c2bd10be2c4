"""Each signalling rule on a track small enough to read."""

from fractions import Fraction

import numpy as np
import pytest
from railways import E, N, S, W, draw, play, train

from switchfl import ASyncSwitchEnv, rollout
from switchfl.baselines import shortest_path_policy
from switchfl.scenario import Stop
from switchfl.scenario.switches import Switch1, Switch2, Switch3, Switch4

TWO_STATIONS = """
╶──┮──────┭──╴
╶──┘      └──╴
"""
PASSING_LOOP = """
╶──┭────┮──╴
   └────┘
"""
EASTBOUND, WESTBOUND = train((0, 1, E), (1, 12)), train((0, 12, W), (1, 1))


def shortest(scenario, **options):
    env = ASyncSwitchEnv(scenario, **options)
    return env, play(env, shortest_path_policy)


def advance_to(env, handle, switch):
    env.reset()
    while (env.active_train, env.agent_selection) != (handle, switch):
        env.step(shortest_path_policy(env, env.agent_selection, env.active_train, env.decision.mask))


def test_switches_are_named_row_by_row_with_their_four_types():
    env = ASyncSwitchEnv(draw("╶┭┼╃╬╪╴\n┰", train((0, 0, W), (0, 6))))
    assert env.possible_agents == ["switch_0-1", "switch_0-2", "switch_0-3", "switch_0-4", "switch_1-0"]
    assert [type(switch) for switch in env.switches] == [Switch1, Switch2, Switch3, Switch4, Switch1]
    assert [env.action_space(agent).n for agent in env.possible_agents] == [5, 5, 7, 9, 5]
    assert env.switches[0].routes == [(E, W), (S, W), (W, E), (W, S)]


def test_a_slow_train_is_asked_once_and_then_on_each_tick_that_it_is_held():
    env = ASyncSwitchEnv(draw(PASSING_LOOP, train((0, 1, E), (0, 10), speed=Fraction(1, 3))))
    decisions = play(env, lambda env, *rest: 4 if env.tick < 9 else shortest_path_policy(env, *rest))
    assert [each.t for each in decisions if each.switch == "switch_0-3"] == [7, 8, 9]
    assert [each.t for each in decisions if each.switch == "switch_0-8"] == [24]


def test_the_lower_handle_decides_first_and_the_other_sees_its_reservation():
    env = ASyncSwitchEnv(draw(TWO_STATIONS, EASTBOUND, WESTBOUND))
    advance_to(env, 1, "switch_0-10")
    assert env.tick == 3
    assert env.decision.mask.tolist() == [0, 0, 0, 0, 1]
    assert env.decision.obs[2:5].tolist() == [1, 1, 0]
    with pytest.raises(ValueError, match=r"switch_0-10 .* action 0 .* oncoming"):
        env.step(0)
    assert (shortest(env.scenario)[0].arrival_times > 0).all()


def test_followers_share_a_line_but_wait_for_the_switch_to_clear():
    env, decisions = shortest(draw(TWO_STATIONS, EASTBOUND, train((0, 1, E), (0, 12))))
    assert [(each.t, each.mask[:4].any()) for each in decisions if each.train == 1][:2] == [(4, False), (5, True)]
    assert env.arrival_times.tolist() == [14, 15]


def test_a_broken_train_closes_its_line_until_it_is_repaired():
    scenario = draw(TWO_STATIONS, EASTBOUND, train((1, 1, E), (0, 12), depart=6), breakdowns=[(7, 0, 10)])
    env = ASyncSwitchEnv(scenario)
    advance_to(env, 1, "switch_0-3")
    with pytest.raises(ValueError, match="broken-down train ahead"):
        env.step(2)
    assert next(each.t for each in shortest(scenario)[1] if each.train == 1 and each.mask[:4].any()) == 16


def test_a_route_lapses_when_the_train_breaks_down_on_that_tick():
    _, decisions = shortest(draw(TWO_STATIONS, EASTBOUND, WESTBOUND, breakdowns=[(4, 0, 3)]))
    first = [(each.t, each.train, each.mask[:4].any()) for each in decisions[:4]]
    assert first == [(3, 0, True), (3, 1, False), (4, 0, False), (4, 1, True)]


def test_an_exit_that_cannot_reach_the_target_is_masked():
    env = ASyncSwitchEnv(draw("╶─┭──╴\n  └──", train((0, 1, E), (0, 4))))
    env.reset()
    assert env.decision.mask.tolist() == [0, 0, 1, 0, 1]
    with pytest.raises(ValueError, match="unreachable"):
        env.step(3)


def test_a_reservation_runs_on_through_a_diamond_and_a_level_free_crossing_is_no_switch():
    env = ASyncSwitchEnv(draw(TWO_STATIONS.replace("──────", "─┼─╪──"), EASTBOUND, WESTBOUND))
    assert env.possible_agents == ["switch_0-3", "switch_0-5", "switch_0-10"]
    advance_to(env, 1, "switch_0-10")
    assert not env.decision.mask[:4].any()


@pytest.mark.parametrize(("crossing", "arrivals"), [("╪", [4, 4]), ("┼", [4, 6])])
def test_trains_share_a_crossing_only_if_it_is_level_free(crossing, arrivals):
    scenario = draw(f" │\n─{crossing}─\n │", train((1, 0, E), (1, 2)), train((2, 1, N), (0, 1)))
    assert shortest(scenario)[0].arrival_times.tolist() == arrivals


def test_a_dead_end_takes_one_train_at_a_time():
    there_and_back = [train((0, 1, E), (1, 1)), train((0, 1, E), (1, 1), depart=4)]
    env, decisions = shortest(draw("───┮───╴\n───┘", *there_and_back))
    assert next(each.t for each in decisions if each.train == 1 and each.mask[:4].any()) == 13
    assert (env.arrival_times > 0).all()


def test_an_automatic_departure_waits_for_an_oncoming_train_to_pass():
    env, _ = shortest(draw("──────────", train((0, 1, E), (0, 8)), train((0, 5, W), (0, 0), depart=2)))
    assert np.flatnonzero(env.train_actions[:, 1])[0] == 7
    assert (env.arrival_times > 0).all()


def test_with_signalled_departures_the_first_switch_ahead_decides():
    env = ASyncSwitchEnv(draw(TWO_STATIONS, EASTBOUND), departures="signalled")
    decisions = play(env, lambda env, *rest: 4 if env.tick < 5 else shortest_path_policy(env, *rest))
    assert [(each.t, each.switch) for each in decisions[:6]] == [(t, "switch_0-3") for t in (1, 2, 3, 4, 5, 7)]
    assert rollout(env.scenario, "hold", departures="signalled").never_departed == 1
    assert rollout(env.scenario, "hold").never_departed == 0


def test_a_held_train_stays_off_the_map_after_a_repair():
    scenario = draw(TWO_STATIONS, EASTBOUND, breakdowns=[(1, 0, 3)])
    env = ASyncSwitchEnv(scenario, departures="signalled")
    play(env, lambda *_: 4)
    assert env.rail_env.agents[0].current_configuration is None


def test_a_deadlock_across_a_switch_is_detected_and_its_trains_named():
    trains = train((0, 1, E), (0, 8)), train((0, 7, W), (0, 1)), train((1, 6, E), (1, 9), depart=30)
    env, _ = shortest(draw("────┭─────\n    └─────", *trains, horizon=40))
    assert env.deadlocked_trains == [0, 1]
    assert all(env.truncations.values())
    assert rollout(env.scenario).deadlocked == 2


def test_a_symmetric_switch_is_steered_on_every_tick():
    env, _ = shortest(draw("──┰──\n  │\n  │", train((2, 2, N), (0, 4), speed=Fraction(1, 3))))
    assert env.arrival_times.tolist() == [14]


def test_a_train_serves_its_stop_at_the_nearer_platform_and_waits_for_its_departure():
    stop = Stop(((1, 5, E), (1, 6, E)), earliest_departure=20, latest_arrival=10)
    env, _ = shortest(draw(PASSING_LOOP, train((0, 1, E), (0, 10), stops=[stop])))
    assert env.arrival_times.tolist() == [25]
    assert env.simulation.outcome().score == 1


def test_starts_and_targets_on_switches():
    env, decisions = shortest(draw(PASSING_LOOP, train((0, 3, E), (0, 8))))
    assert [(each.t, each.switch) for each in decisions] == [(1, "switch_0-3"), (6, "switch_0-8")]
    assert env.arrival_times.tolist() == [7]


def test_a_full_loop_with_no_switch_turns():
    ring = [(0, 0, N), (0, 1, E), (1, 1, S), (1, 0, W)]
    scenario = draw("┌┐\n└┘", *(train(ring[i], ring[i - 1][:2]) for i in range(4)), breakdowns=[(3, 0, 30)])
    (outcome,) = rollout(scenario)
    assert (outcome.delivered, outcome.deadlocked, outcome.decisions) == (4, 0, 0)


def test_an_unreachable_target_is_reported():
    (outcome,) = rollout(draw("────\n\n────", train((0, 0, E), (2, 2))))
    assert (outcome.delivered, outcome.unreachable) == (0, 1)
