import dataclasses
from fractions import Fraction

import numpy as np
import pytest
from railways import E, W, busy, classic, draw, tangle, train
from saved_envs import SAMPLES

from switchfl import Scenario, ScenarioError, rollout
from switchfl.bridge.kept_map import KeptMap
from switchfl.bridge.referee import referee
from switchfl.scenario import DEFAULT_SCORE, DEPARTURES, ECML_2026, Breakdown, Score, Stop
from switchfl.simulation import Simulation
from switchfl.utils.build_env import build_rail_env
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.routers.planner import planner
from switchfl_benchmark.routers.planner.plan import Status
from switchfl_benchmark.suites import load_suite

QUICK = planner(iterations=200)
NEVER_RENEWED = planner(iterations=200, planned_ahead=10**6, renewal_pause=10**6)
STALLS = SAMPLES.parent / "faults" / "planner_stalls.json.gz"

# Two stations with two platforms each, and a single track between them.
SINGLE_TRACK = """
    ╶───┮────────┭───╴
    ╶───┘        └───╴
"""
PASSING_LOOP = """
    ╶────┭───┮────╴
         └───┘
"""


def play(scenario, departures="automatic", router=QUICK, seed=0):
    """The finished simulation, and the plan as the episode left it."""
    simulation = Simulation([scenario], departures, keep_choices=True, keep_train_actions=True)
    plan = router.memory(simulation.world)
    dataclasses.replace(router, memory=lambda world: plan).play(simulation, seed)
    return simulation, plan


def arrivals(simulation):
    return simulation.world.trains["arrival"].tolist()


def without_breakdowns(scenario):
    return dataclasses.replace(scenario, breakdowns=())


def crowded(task, index):
    return load_suite("flatland3").training_scenarios(task, [index], workers=1)[0]


def services(count=1, **fields):
    task = {"width": 60, "height": 60, "station_spacing": 24, "crossover_share": 0.5, "speeds": [1, 0.8, 0.5]} | fields
    suite = load_suite({"name": "own", "departures": "signalled", "score": "ecml2026", "tasks": {"only": task}})
    return suite.training_scenarios("only", range(count))


@pytest.mark.parametrize("departures", DEPARTURES)
def test_it_holds_a_train_that_shortest_path_sends_into_a_deadlock(departures):
    picture = """
        ────┮────┭────┭────
        ────┘    │    └────
    """
    scenario = draw(picture, train((0, 1, E), (1, 17)), train((0, 17, W), (1, 1)))
    assert rollout(scenario, departures=departures).delivered[0] == 0
    assert play(scenario, departures)[0].outcome().on_time == 2


def test_trains_pass_in_a_loop():
    scenario = draw(PASSING_LOOP, train((0, 1, E), (0, 13), due=18), train((0, 13, W), (0, 1), due=18))
    assert play(scenario)[0].outcome().on_time == 2


def test_an_urgent_train_goes_before_a_slow_one_that_is_ready_sooner():
    slow, urgent = train((0, 2, E), (0, 15), speed=Fraction(1, 3), due=60), train((1, 1, E), (1, 15), 5, due=22)
    scenario = draw(SINGLE_TRACK, slow, urgent, horizon=70)
    assert play(scenario, "signalled", planner(0))[0].outcome().on_time == 1
    assert play(scenario, "signalled")[0].outcome().on_time == 2


def test_it_keeps_clear_of_a_platform_where_a_train_will_appear():
    # With no dead end to turn at, the first train must not take the single track before the second has used it.
    picture = SINGLE_TRACK.replace("╶", "─").replace("╴", "─")
    scenario = draw(picture, train((0, 1, E), (0, 16)), train((0, 15, W), (1, 1), depart=9))
    assert rollout(scenario).deadlocked[0] == 2
    assert play(scenario)[0].outcome().on_time == 2


def test_a_late_train_gives_up_its_turn():
    first, second = train((0, 1, E), (1, 16), due=18), train((0, 16, W), (1, 1), depart=1, due=70)
    scenario = draw(SINGLE_TRACK, first, second, horizon=80)
    on_plan = arrivals(play(scenario)[0])
    after_breakdown = arrivals(play(dataclasses.replace(scenario, breakdowns=(Breakdown(3, 0, 30),)))[0])
    assert on_plan[0] < on_plan[1]
    assert 0 < after_breakdown[1] < on_plan[1] < after_breakdown[0]


def test_stops_are_served_at_whichever_platform_is_free():
    def stop(heading):
        return Stop(((0, 7, heading), (1, 7, heading)), earliest_departure=20, latest_arrival=15)

    east = train((0, 1, E), (0, 13), speed=Fraction(3, 5), stops=[stop(E)])
    simulation, _ = play(draw(PASSING_LOOP, east, train((0, 13, W), (0, 1), stops=[stop(W)])))
    assert simulation.outcome().score == 1
    assert min(arrivals(simulation)) > 20


@pytest.mark.parametrize(("factor", "first"), [(0, 0), (2, 1)])
def test_lateness_at_a_stop_counts_as_the_score_says(factor, first):
    # One of the two must wait for the single track. The second has time to spare at its target, but none at its stop.
    stop = Stop(((0, 6, W),), earliest_departure=0, latest_arrival=14)
    direct, stopping = train((0, 1, E), (1, 16), due=19), train((0, 16, W), (1, 1), due=70, stops=[stop])
    scenario = draw(SINGLE_TRACK, direct, stopping, horizon=80)
    simulation, _ = play(scenario.with_score(Score(intermediate_late_arrival_penalty_factor=factor)), "signalled")
    assert simulation.outcome().delivered == 2
    assert np.argmin(arrivals(simulation)) == first


@pytest.mark.parametrize(("score", "never_departed"), [(DEFAULT_SCORE, 1), (ECML_2026, 0)])
def test_a_train_that_cannot_arrive_departs_if_the_score_charges_more_for_staying(score, never_departed):
    scenario = draw(SINGLE_TRACK, train((0, 1, E), (1, 16), depart=25, due=20), horizon=30).with_score(score)
    assert play(scenario, "signalled")[0].outcome().never_departed == never_departed


def test_a_rolling_plan_that_is_never_renewed_still_keeps_the_order_and_cannot_deadlock():
    disruptions = {"breakdowns": {"interval": 100}, "delays": {"interval": 4}}
    drawn = services(8, trains=40, lines=20, service_interval=10, **disruptions)
    for scenario in drawn:
        simulation, plan = play(dataclasses.replace(scenario, horizon=10_000), "signalled", NEVER_RENEWED)
        assert plan.upset and not plan.rebuilds
        assert simulation.outcome().delivered == 40
    assert rollout(drawn).deadlocked.any()


def test_a_rolling_plan_takes_in_later_trains_and_renewing_it_pays():
    drawn = services(2, trains=60, lines=6, service_interval=60, breakdowns={"interval": 200}, delays={"interval": 5})
    renewed, kept = (rollout(drawn, router) for router in (planner(200, planned_ahead=30), NEVER_RENEWED))
    assert (renewed.delivered == 60).all()
    assert 1 - renewed.score.mean() < 0.7 * (1 - kept.score.mean())


def test_holding_trains_back_keeps_a_disrupted_map_emptier():
    (scenario,) = services(trains=80, lines=20, service_interval=10, breakdowns={"interval": 150})

    def ticks_on_map(tolerated_delay):
        simulation, _ = play(scenario, "signalled", planner(100, 1, tolerated_delay=tolerated_delay))
        return np.count_nonzero(simulation.train_actions)

    assert ticks_on_map(10) < 0.9 * ticks_on_map(10**6)


@pytest.mark.parametrize("departures", DEPARTURES)
def test_trains_take_turns_to_reverse_at_a_dead_end(departures):
    scenario = draw(SINGLE_TRACK, train((0, 6, E), (1, 1)), train((0, 1, E), (1, 2), due=60), horizon=80)
    assert play(scenario, departures)[0].outcome().on_time == 2


def test_a_ring_that_crosses_a_line_keeps_running():
    picture = """
          ┌─┐
        ╶─┼─┼─╴
          └─┘
    """
    scenario = draw(picture, train((2, 2, W), (2, 4)), train((1, 1, E), (1, 5)))
    assert play(scenario, "signalled")[0].outcome().on_time == 2


@pytest.mark.parametrize(("departures", "never_departed"), [("automatic", 0), ("signalled", 1)])
def test_a_train_with_no_way_to_its_target_stays_out_of_the_way(departures, never_departed):
    picture = """
        ╶───┮────╴ ╷
        ╶───┘      ╵
    """
    scenario = draw(picture, train((1, 1, E), (0, 11)), train((0, 1, E), (0, 8), depart=4))
    outcome = play(scenario, departures)[0].outcome()
    assert (outcome.delivered, outcome.unreachable, outcome.never_departed) == (1, 1, never_departed)


def test_the_plan_is_exactly_what_happens():
    """Only breakdowns and automatic departures may upset a plan, on any track and at any speeds."""
    checked = 0
    for scenario in [*map(tangle, range(150)), *map(busy, range(6))]:
        simulation, plan = play(without_breakdowns(scenario), "signalled", NEVER_RENEWED)
        assert plan.rebuilds == plan.upset == 0
        for handle in np.flatnonzero(plan.journeys["status"] == Status.COMPLETE):
            planned = plan.steps[handle, plan.journeys[handle].steps - 1].tick
            if planned <= scenario.horizon:
                # A train cannot be held between signals, so it may make up time there.
                assert 0 < arrivals(simulation)[handle] <= planned
                checked += 1
    assert checked > 400


@pytest.mark.parametrize("departures", DEPARTURES)
def test_it_does_better_than_shortest_path_on_tangled_track(departures):
    scenarios = [tangle(seed) for seed in range(150)]
    planned, greedy = (rollout(scenarios, router, departures=departures) for router in (QUICK, "shortest_path"))
    assert planned.delivered.sum() > 1.1 * greedy.delivered.sum()
    assert planned.deadlocked.sum() < 0.6 * greedy.deadlocked.sum()


def test_keeping_the_planned_order_is_enough_to_prevent_deadlock():
    scenario, rng = crowded("stage_04", 0), np.random.default_rng(0)
    handles = range(len(scenario.trains))
    breakdowns = [Breakdown(tick + int(rng.integers(150)), h, 30) for h in handles for tick in range(1, 1000, 200)]
    scenario = dataclasses.replace(scenario, horizon=10_000, breakdowns=breakdowns)
    outcomes = rollout(scenario, planner(0, 0), departures="signalled")
    assert rollout(scenario, departures="signalled").deadlocked.any()
    assert (outcomes.delivered == outcomes.trains).all()


@pytest.mark.parametrize("departures", DEPARTURES)
def test_stock_flatland_agrees(departures):
    simulation, plan = play(busy(4), departures)
    assert plan.rebuilds > 0
    assert referee(busy(4), simulation.train_actions).score == simulation.outcome().score


def test_it_does_not_see_a_breakdown_coming():
    calm = without_breakdowns(busy(1))
    tick = calm.horizon // 2
    broken = dataclasses.replace(calm, breakdowns=[Breakdown(tick, handle, 30) for handle in range(len(calm.trains))])
    unaware, surprised = play(calm)[0].train_actions, play(broken)[0].train_actions
    assert np.array_equal(unaware[:tick], surprised[:tick])
    assert not np.array_equal(unaware[tick : tick + 30], surprised[tick : tick + 30])


def test_an_episode_does_not_depend_on_those_before_it():
    scenarios = [busy(0), classic()[0], tangle(1), busy(2), tangle(3), busy(0)]
    assert np.array_equal(rollout(scenarios, QUICK, threads=1), rollout(scenarios, QUICK, threads=3))


def test_neighbourhood_search_improves_a_crowded_plan():
    scenario = without_breakdowns(crowded("stage_04", 0))
    first, improved = (rollout(scenario, planner(effort), departures="signalled")[0] for effort in (0, 2000))
    assert improved.score > first.score + 0.01
    assert improved.delivered >= max(first.delivered, 0.88 * improved.trains)
    assert first.deadlocked == improved.deadlocked == 0


def test_it_recovers_from_trains_that_appear_out_of_turn():
    # Thirty trains queue for six starts. With no restarts, about 19 are delivered.
    kept = KeptMap(build_rail_env(30, 30, 3, 30, seed=0, speed_ratio_map={1.0: 0.4, 0.5: 0.3, 2 / 3: 0.3}))
    assert rollout(kept.scenario(15), planner(1000), episodes=10).delivered.mean() >= 25


@pytest.mark.skipif(not STALLS.exists(), reason="the sample is absent")
def test_it_recovers_on_a_crowded_ring_with_breakdowns():
    assert rollout(Scenario.load(STALLS), planner(), episodes=10).delivered.mean() >= 21


def test_it_delivers_nearly_every_train_on_the_demo_map():
    outcomes = rollout(load_suite("classic").training_scenarios("demo", range(30), workers=1), planner())
    assert outcomes.delivered.sum() >= 0.99 * outcomes.trains.sum()
    assert not outcomes.deadlocked.any()


@pytest.mark.skipif(not SAMPLES.exists(), reason="Flatland's sample files are absent")
@pytest.mark.parametrize("name", ["scen_olten.pkl", "scen_example_1_scenario.pkl", "rl_complex_scene.pkl"])
@pytest.mark.parametrize("departures", DEPARTURES)
def test_it_delivers_every_train_of_a_real_file(name, departures):
    outcome = rollout(Scenario.load(SAMPLES / name), planner(1000), departures=departures)[0]
    assert outcome.delivered == outcome.trains


@pytest.mark.parametrize("iterations", [-1, 1.5, "many", True, 10**30])
def test_bad_effort_is_refused(iterations):
    with pytest.raises(UserError, match="iterations must be a whole number"):
        planner(iterations)


def test_a_plan_that_would_not_fit_in_memory_is_refused():
    scenario = draw("\n".join(["╶" + "─" * 198 + "╴"] * 30), *[train((0, 1, E), (0, 9))] * 10_000)
    with pytest.raises(ScenarioError, match="the planner's limit is 4 GiB"):
        rollout(scenario, QUICK)


def test_its_limits_do_not_depend_on_what_ran_on_the_map_before():
    def most_steps(scenario):
        return play(scenario)[1].steps.shape[1]

    track = "╶" + ("─" * 49 + "┭") * 30 + "─╴"
    to_the_middle, to_the_end = (draw(track, train((0, 701, E), (0, column))) for column in (760, 1))
    alone = most_steps(to_the_middle)
    assert most_steps(to_the_end) > alone
    assert most_steps(dataclasses.replace(to_the_middle, horizon=61)) == alone
