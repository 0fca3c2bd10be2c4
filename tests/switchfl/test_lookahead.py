import dataclasses
import gc

import numba
import numpy as np
import pytest
from railways import E, W, busy, busy_rail_env, draw, play, tangle, train, turns

from switchfl import ASyncSwitchEnv, VectorSwitchEnv, rollout
from switchfl.baselines import shortest_path_policy
from switchfl.bridge.kept_map import KeptMap
from switchfl.engine.network import network_of
from switchfl.lookahead import PER_EXIT, SHARED, Exit, LookaheadObserver, Shared

# The switches in the middle only split the single track into several lines.
SINGLE_TRACK = """
────┮───┭───┮───┭────
────┘   ╵   ╵   └────
"""
DOUBLE_TRACK = """
────┮─┭────────────┮─┭────
────┘ └────────────┘ └────
"""


def exits(decision):
    return decision.obs[SHARED:].reshape(2, PER_EXIT)


def decision_at(scenario, handle, switch, **options):
    decisions = play(ASyncSwitchEnv(scenario, LookaheadObserver(), **options), shortest_path_policy)
    return next(each for each in decisions if (each.train, each.switch) == (handle, switch))


def test_it_sees_a_train_that_the_mask_does_not():
    scenario = draw(SINGLE_TRACK, train((0, 1, E), (1, 19), depart=4), train((0, 19, W), (1, 1)))
    route = exits(decision_at(scenario, 0, "switch_0-4"))[0]
    assert route[[Exit.OPEN, Exit.HEAD_ON, Exit.CAN_LET_PASS]].tolist() == [1, 1, 1]
    assert route[Exit.ONCOMING] == pytest.approx(1 / 3)
    assert 0 < route[Exit.HEAD_ON_NEARNESS] < 1


def test_a_train_outside_the_stretch_is_a_timed_meeting_and_no_head_on():
    scenario = draw(SINGLE_TRACK, train((0, 2, E), (1, 19)), train((0, 20, W), (1, 1)))
    route = exits(decision_at(scenario, 0, "switch_0-4"))[0]
    assert route[Exit.HEAD_ON] == 0 < route[Exit.OPPOSED]
    assert 30 * route[Exit.WAIT_CAUSED] / (1 - route[Exit.WAIT_CAUSED]) == pytest.approx(9, abs=1.5)


def test_usual_routes_give_each_direction_its_own_rail():
    eastbound, westbound = train((0, 1, E), (1, 24)), train((0, 24, W), (1, 1))
    scenario = draw(DOUBLE_TRACK, *[eastbound, westbound] * 3, horizon=100)
    assert exits(decision_at(scenario, 0, "switch_0-6"))[:, Exit.USUAL].sum() == 1
    traffic, lines = LookaheadObserver().setup(scenario).prepared.traffic, network_of(scenario).track.lines
    rails = lines["length"] > 10
    assert sorted(traffic[rails]) == [0, 0, 3, 3]
    assert not (traffic * traffic[lines["reverse"]])[rails].any()


def test_a_departure_that_cannot_arrive_in_time_is_hopeless():
    for horizon, hopeless in ((60, 0), (15, 1)):
        scenario = draw(SINGLE_TRACK, train((0, 1, E), (1, 19)), horizon=horizon)
        decision = decision_at(scenario, 0, "switch_0-4", departures="signalled")
        assert decision.obs[[Shared.DEPARTING, Shared.HOPELESS]].tolist() == [1, hopeless]


@pytest.mark.parametrize("departures", ["automatic", "signalled"])
def test_it_stays_in_range_and_is_the_same_with_or_without_forced_decisions(departures):
    used = np.zeros(LookaheadObserver.size, bool)
    for seed, scenario in enumerate([*map(busy, range(4)), *map(tangle, range(100))]):
        env = ASyncSwitchEnv(scenario, LookaheadObserver(), departures=departures)
        skipping = ASyncSwitchEnv(scenario, LookaheadObserver(), departures=departures, skip_forced=True)
        skipping.reset()
        for action in turns(env, seed):
            decision = env.decision
            assert np.abs(decision.obs).max() <= 1
            assert exits(decision)[:, Exit.OPEN].tolist() == env.simulation.mask[:2].tolist()
            if decision.mask[:-1].any():
                assert decision.obs.tolist() == skipping.decision.obs.tolist()
                skipping.step(action)
            used |= decision.obs != 0
    assert used[SHARED:].all() and used[Shared.SPEED : SHARED].all()


def test_a_reused_world_remembers_nothing():
    policy = numba.njit(lambda observation, mask: int(observation.sum() * 1e4) % 2 if mask.all() else np.argmax(mask))
    scenarios = [*map(busy, range(3)), *map(tangle, range(20))]
    together = rollout(scenarios, policy, threads=1, observer=LookaheadObserver())
    assert together.tolist() == [rollout(each, policy, observer=LookaheadObserver())[0].item() for each in scenarios]


def seen_in(scenario, steps=400):
    env, rng = VectorSwitchEnv(scenario, observer=LookaheadObserver()), np.random.default_rng(0)
    seen = [env.reset(seed=0)]
    for _ in range(steps):
        observations, *_, info = env.step((rng.random(3) * seen[-1][1]["action_mask"]).argmax(axis=1))
        seen.append((observations, info))
    return np.concatenate([observations for observations, _ in seen])


def with_siding(scenario, length):
    """The same episode on a map of its own, which has a siding that no other track reaches."""
    siding = np.zeros((1, scenario.grid.shape[1]), np.uint16)
    siding[0, :length] = draw("─", train((0, 0, E), (0, 0))).grid[0, 0]
    return dataclasses.replace(scenario, grid=np.vstack([scenario.grid, siding]))


def test_it_does_not_depend_on_what_ran_on_the_map_before():
    kept = KeptMap(busy_rail_env(trains=20))
    scenarios = [kept.scenario(seed) for seed in range(4)]
    forwards = [seen_in(each) for each in [with_siding(scenario, 3) for scenario in scenarios]]
    gc.collect()  # so that the map's tables start afresh
    backwards = [seen_in(each) for each in [with_siding(scenario, 3) for scenario in scenarios[::-1]]]
    assert np.array_equal(forwards, backwards[::-1])


def test_thousands_of_trains_elsewhere_change_nothing():
    scenario, spacing = with_siding(busy(0), 4), 400
    row = len(scenario.grid) - 1
    idle = train((row, 0, E), (row, 3), depart=scenario.horizon + 1)
    crowded = dataclasses.replace(
        scenario,
        trains=[each for real in scenario.trains for each in (real, *[idle] * (spacing - 1))],
        breakdowns=[breakdown._replace(train=breakdown.train * spacing) for breakdown in scenario.breakdowns],
    )
    seen = seen_in(scenario)
    assert seen[:, SHARED + Exit.WAIT_CAUSED].any()
    assert np.array_equal(seen_in(crowded), seen)


def test_destinations_take_turns_in_the_order_of_a_fresh_maps_tables():
    for seed in range(1, 60, 2):
        destination = LookaheadObserver().setup(with_siding(tangle(seed), 2)).prepared.destination
        assert destination[destination >= 0].tolist() == list(range(destination.max() + 1))
