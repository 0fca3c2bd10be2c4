"""Forced halts, under a score that charges for them."""

import dataclasses

import numpy as np
import pytest
from episodes import played
from railways import E, busy, delayed, draw, tangle, train

from switchfl.bridge.referee import referee
from switchfl.engine.state import TrainAction
from switchfl.scenario import Score, Stop

ONLY_HALTS = Score(0, 0, 0, 0, 0, 0, collision_factor=1)
LINE = "─" * 14  # with no dead end, trains may follow each other


def charge(scenario, train_actions=None):
    """What stock Flatland charges for the halts, when the engine drives or under `train_actions`."""
    scenario = scenario.with_score(ONLY_HALTS)
    outcome = referee(scenario, played(scenario).train_actions if train_actions is None else train_actions)
    assert outcome.on_time == outcome.trains
    return round((1 - outcome.score) * scenario.horizon * outcome.trains, 9)


def queue(**leader):
    return [train((0, 3, E), (0, 12), **leader), train((0, 2, E), (0, 12)), train((0, 1, E), (0, 12))]


@pytest.mark.parametrize("leader", [{"speed": 0.5}, {"stops": [Stop(((0, 6, E),), 12, 50)]}], ids=["slow", "stopping"])
def test_a_queue_is_told_to_stop(leader):
    scenario = draw(LINE, *queue(**leader))
    assert charge(scenario) == 0
    assert charge(scenario, played(scenario).train_actions) >= 2


def test_a_breakdown_surprises_those_right_behind_and_no_others():
    assert charge(draw(LINE, *queue(), breakdowns=[(5, 0, 4)])) == 2
    spaced = train((0, 3, E), (0, 12)), train((0, 1, E), (0, 12))
    assert charge(draw(LINE, *spaced, breakdowns=[(5, 0, 4)])) == 0


def test_a_train_stops_for_one_that_departs_in_front_of_it():
    scenario = draw(LINE, train((0, 4, E), (0, 12), depart=4), train((0, 1, E), (0, 12)))
    assert charge(scenario) == 0
    assert charge(scenario, played(scenario).train_actions) == 1


def test_the_charge_is_the_trains_speed():
    trains = train((0, 2, E), (0, 12)), train((0, 1, E), (0, 12), speed=0.5)
    assert charge(draw(LINE, *trains, breakdowns=[(3, 0, 6)]), np.full((60, 2), TrainAction.FORWARD)) == 0.5


@pytest.mark.parametrize("departures", ["automatic", "signalled"])
def test_no_train_moves_differently_for_being_told_to_stop(departures):
    told = 0
    for seed, scenario in enumerate([*map(tangle, range(200)), *map(busy, range(3))]):
        free = dataclasses.replace(delayed(scenario, seed), score=ONLY_HALTS._replace(collision_factor=0))
        plays = [played(each, departures, "random", seed) for each in (free, free.with_score(ONLY_HALTS))]
        assert np.array_equal(plays[0].choices, plays[1].choices)
        for field in ("node", "progress", "state", "arrival", "last_moved", "broken_until"):
            assert np.array_equal(plays[0].world.trains[field], plays[1].world.trains[field])
        changed = plays[0].train_actions != plays[1].train_actions
        assert (plays[1].train_actions[changed] == TrainAction.STOP).all()
        told += changed.sum()
    assert told > 50
