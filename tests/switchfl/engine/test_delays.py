"""Departure delays: whom they strike, how they are drawn, and who may know of them."""

import dataclasses
import math
import pickle

import numpy as np
import pytest
from episodes import played, recorded
from railways import E, busy, delayed, draw, tangle, train, turns

from switchfl import ASyncSwitchEnv, Scenario, ScenarioError, rollout
from switchfl.bridge.export import Mirror
from switchfl.bridge.referee import referee
from switchfl.engine.disruptions import delay_draws, delays_of_train, drawn_delay
from switchfl.engine.setup import setup_of
from switchfl.engine.state import STOP
from switchfl.observer import StandardObserver
from switchfl.recording import Status
from switchfl.scenario import DepartureDelays, Stop
from switchfl.simulation import Simulation

ALWAYS = DepartureDelays(rate=100, shortest=3, longest=3, seed=0)


def journey(stops=(), breakdowns=(), delays=ALWAYS):
    scenario = draw("╶────────╴", train((0, 1, E), (0, 8), stops=stops), breakdowns=breakdowns)
    return dataclasses.replace(scenario, delays=delays)


def arrival(scenario):
    simulation = played(scenario)
    assert referee(scenario, simulation.train_actions).score == simulation.outcome().score
    return simulation.world.trains["arrival"][0]


def test_a_delay_holds_a_train_at_its_stop_for_the_draw_plus_one():
    stops = [Stop(((0, 4, E),), 0, 50)]
    assert arrival(journey(stops)) == arrival(journey(stops, delays=None)) + 4
    assert Status.BROKEN_DOWN in recorded(journey(stops)).sightings["status"]


def test_a_train_that_never_stands_is_never_delayed():
    assert arrival(journey()) == arrival(journey(delays=None))


def test_a_breakdown_does_not_strike_a_delayed_train():
    stops = [Stop(((0, 4, E),), 0, 50)]
    assert arrival(journey(stops, [(8, 0, 20)])) == arrival(journey(stops))
    assert arrival(journey(stops, [(8, 0, 20)], delays=None)) > arrival(journey(stops))


def test_the_draws_have_flatlands_distribution():
    draws = delay_draws(DepartureDelays(0.1, 2, 5, seed=1))
    drawn = np.array([[drawn_delay(draws, handle, tick) for tick in range(1, 401)] for handle in range(100)])
    chance = -math.expm1(-0.1)
    shares = np.bincount(drawn.ravel()) / drawn.size
    assert shares == pytest.approx([1 - chance, 0, 0, *[chance / 4] * 4], abs=0.004)
    struck = drawn > 0
    for both in (struck[1:] & struck[:-1], struck[:, 1:] & struck[:, :-1]):
        assert both.mean() == pytest.approx(chance**2, abs=0.002)


def test_a_seed_means_the_same_draws_in_every_release():
    # SplitMix64's published first output for the seed 1234567.
    first = 6457827717110365317
    assert drawn_delay(delay_draws(DepartureDelays(100, 0, 2**29 - 1, 1234567)), 0, 1) == (first % 2**32 >> 3) + 1


def test_a_train_alone_meets_its_own_delays():
    delays = DepartureDelays(1, 0, 9, 2**64 - 1)
    together, alone = delay_draws(delays), delay_draws(delays_of_train(delays, 7))
    own = [drawn_delay(together, 7, tick) for tick in range(50)]
    assert own == [drawn_delay(alone, 0, tick) for tick in range(50)]
    assert own != [drawn_delay(together, 0, tick) for tick in range(50)]


@pytest.mark.parametrize("departures", ["automatic", "signalled"])
def test_skipping_deadlocked_trains_changes_no_figure(departures):
    for seed in range(150):
        scenario = delayed(tangle(seed), seed)
        quick = played(scenario, departures, "random", seed)
        watchful = Simulation([scenario], departures, every_decision=True)
        watchful.reset()
        choices = iter(quick.choices.tolist())
        while not watchful.over:
            watchful.act(next(choices) if watchful.mask[:STOP].any() else STOP)
        assert watchful.outcome() == quick.outcome()
        skipped = rollout(scenario, "shortest_path", departures=departures)[0]
        assert skipped.tolist() == played(scenario, departures).outcome().tolist()


def test_the_seed_is_out_of_sight():
    scenario = delayed(busy(0), 0)
    seed_bytes = scenario.delays.seed.to_bytes(8, "little")

    class Spy(StandardObserver):
        def observe(self, env, agent):
            assert env.scenario.delays is None
            return super().observe(env, agent)

    env = ASyncSwitchEnv(scenario, Spy())
    for _, _ in zip(turns(env), range(100), strict=False):
        env.observe(env.agent_selection)
    assert seed_bytes in pickle.dumps(setup_of(scenario))
    assert seed_bytes not in pickle.dumps((env.world, env.rail_env.effects_generator, env.rail_env.random_seed))


def test_a_mirror_plays_as_the_export_does_and_holds_only_what_has_struck():
    scenario = delayed(tangle(1), 1)
    mirror, whole = Mirror(scenario), scenario.to_rail_env()
    for tick, row in enumerate(np.random.default_rng(0).choice([2, 4], (30, len(scenario.trains))).tolist(), 1):
        assert mirror.step(dict(enumerate(row))) == whole.step(dict(enumerate(row)))
        struck = mirror.env.effects_generator.effects_generators[0].breakdowns
        assert all(each.tick <= tick for each in struck)
    assert set(struck) - set(scenario.breakdowns)


@pytest.mark.parametrize(
    ("delays", "cause"),
    [
        ((0.1, 2, 5, 0), "must be a switchfl.scenario.DepartureDelays"),
        (DepartureDelays(-1, 2, 5, 0), "the rate"),
        (DepartureDelays(math.nan, 2, 5, 0), "the rate"),
        (DepartureDelays(0.1, 5, 2, 0), "shortest <= longest"),
        (DepartureDelays(0.1, 2.5, 5, 0), "the shortest"),
        (DepartureDelays(0.1, 2, 5, 2**64), "the seed"),
    ],
)
def test_bad_delays_are_refused(delays, cause):
    with pytest.raises(ScenarioError, match=cause):
        journey(delays=delays)


def test_delays_and_score_are_content(tmp_path):
    plain = tangle(1)
    scenario = delayed(plain, 1)
    scenario.save(tmp_path / "saved")
    assert Scenario.load(tmp_path / "saved") == pickle.loads(pickle.dumps(scenario)) == scenario
    reseeded = dataclasses.replace(scenario, delays=scenario.delays._replace(seed=0))
    assert len({plain, scenario, reseeded, scenario.with_score(plain.score), plain.with_score(scenario.score)}) == 5
    assert dataclasses.replace(plain, delays=ALWAYS._replace(rate=0)) == plain
