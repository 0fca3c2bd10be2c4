import dataclasses

import numpy as np
import pytest
from episodes import passing, played, recorded, standoff
from railways import E, W, classic, draw, tangle, train

from switchfl.causes import Cause, Fate, find_waits, lost_trains, seal_of
from switchfl.engine.state import STOP, TrainAction
from switchfl.recording import Status, record_episode
from switchfl.scenario import DepartureDelays, Stop
from switchfl.simulation import Simulation


def explained(recording):
    lost = lost_trains(recording, find_waits(recording))
    return {each.train: f"{each.fate}: {each.explanation(recording.ticks)}" for each in lost}


def test_a_held_train_its_queue_and_the_one_that_cannot_depart():
    trains = [train((0, 1, E), (0, 6)) for _ in range(3)]
    recording = recorded(draw("╶──┭──╴\n   ╵", *trains), router="hold")
    assert explained(recording) == {
        0: "stranded: held by the router since tick 4",
        1: "stranded: behind train 0 since tick 4",
        2: "never departed: behind train 1 since tick 3, in a queue headed by train 0",
    }


def test_a_signalled_departure_that_the_router_never_grants():
    recording = recorded(draw("╶──┭──╴\n   ╵", train((0, 1, E), (0, 6), depart=9)), "signalled", router="hold")
    assert explained(recording) == {0: "never departed: held by the router since tick 10"}


def test_a_late_breakdown_does_not_hide_a_long_hold():
    scenario = draw("╶──┭──╴\n   ╵", train((0, 1, E), (0, 6)), breakdowns=[(56, 0, 10)])
    assert explained(recorded(scenario, router="hold")) == {
        0: "stranded: held by the router for 52 of the 57 ticks since tick 4"
    }


def test_an_oncoming_train_keeps_an_automatic_departure_off_the_map():
    scenario = draw("╶────────╴", train((0, 1, E), (0, 8)), train((0, 7, W), (0, 1), depart=3), breakdowns=[(4, 0, 99)])
    assert explained(recorded(scenario)) == {
        0: "stranded: broken down or delayed since tick 4",
        1: "never departed: waiting for oncoming train 0 since tick 3",
    }


@pytest.mark.parametrize(
    ("options", "breakdowns", "expected"),
    [
        ({"depart": 17}, [], "out of time: never held up, but the episode ended first"),
        ({"depart": 30}, [], "never departed: never held up, but the episode ended first"),
        ({}, [(1, 0, 16)], "out of time: broken down or delayed for 16 of the 20 ticks since tick 1"),
        ({"stops": [Stop(((0, 3, E),), 40, 50)]}, [], "stranded: at a timetabled stop since tick 5"),
    ],
)
def test_time_lost_to_the_timetable_and_to_delays(options, breakdowns, expected):
    scenario = draw("╶────────╴", train((0, 1, E), (0, 8), **options), horizon=20, breakdowns=breakdowns)
    assert explained(recorded(scenario)) == {0: expected}


def test_departure_delays_are_not_blamed_on_the_router():
    scenario = draw("╶──────╴", train((0, 1, E), (0, 6), stops=[Stop(((0, 3, E),), 9, 50)]))
    recording = recorded(dataclasses.replace(scenario, delays=DepartureDelays(5, 70, 80, 0)), "signalled")
    assert explained(recording) == {0: "stranded: broken down or delayed since tick 6"}


def test_a_detour():
    scenario = draw("╶─┭───┮─╴\n  │   │\n  │   │\n  └───┘", train((0, 1, E), (0, 7)), horizon=12)
    assert explained(record_episode(scenario, "automatic", [1])) == {
        0: "out of time: sent a long way round, which cost 6 ticks"
    }


def test_a_target_that_cannot_be_reached():
    recording = recorded(draw("╶─┭─╴ ╶╴\n  ╵", train((0, 1, E), (0, 6))), "signalled")
    assert explained(recording) == {0: "never departed: with no way to its target"}


def test_a_flatland_policy_has_causes_and_seals_with_no_decisions():
    trains = [train((0, 1, E), (0, 9)), train((0, 8, W), (0, 1)), *[train((2, 1, E), (2, 4))] * 3]
    actions = np.full((20, 5), TrainAction.FORWARD)
    actions[3:, 2] = TrainAction.STOP
    recording = record_episode(draw("╶─┭──────╴\n  ╵\n╶───╴", *trains, horizon=20), "automatic", actions)
    assert explained(recording) == {
        0: "deadlocked: waiting for train 1 since tick 5",
        1: "deadlocked: waiting for train 0 since tick 5",
        2: "stranded: held by the router since tick 4",
        3: "stranded: behind train 2 since tick 4",
        4: "never departed: behind train 3 since tick 3, in a queue headed by train 2",
    }
    assert seal_of(recording, recording.deadlocks[0]) == (3, 0, None, "train 0 was sent east at switch_0-2")


def test_waits_name_the_train_that_closes_the_exit():
    waits = find_waits(recorded(passing()))
    own = waits[(waits["train"] == 1) & (waits["cause"] != Cause.NONE)]
    assert own["cause"].tolist() == [Cause.ONCOMING_TRAIN, Cause.TRAIN_AHEAD]
    assert own["others"].tolist() == [[0, -1]] * 2


@pytest.mark.parametrize("departures", ["automatic", "signalled"])
def test_every_lost_train_and_every_long_wait_has_a_cause(departures):
    fates = set()
    for seed in range(60):
        recording = recorded(tangle(seed), departures, router="random", seed=seed)
        waits, outcome = find_waits(recording), recording.outcome
        lost = lost_trains(recording, waits)
        counts = [sum(each.fate == fate for each in lost) for fate in (Fate.DEADLOCKED, Fate.NEVER_DEPARTED)]
        assert [len(lost), *counts] == [outcome.trains - outcome.delivered, outcome.deadlocked, outcome.never_departed]
        fates |= {each.fate for each in lost}
        causes = np.repeat(waits["cause"], waits["ticks"]).reshape(outcome.trains, -1)
        statuses = np.array([recording.at(tick)["status"] for tick in range(recording.ticks + 1)]).T
        assert not causes[np.isin(statuses, [Status.MOVING, Status.ARRIVED, Status.NOT_DUE])].any()
        unexplained = (statuses == Status.HELD) & (causes == Cause.NONE)
        assert not (unexplained[:, 2:] & unexplained[:, 1:-1] & unexplained[:, :-2]).any()
    assert fates == set(Fate)


def test_the_seal_of_a_deadlock():
    recording = recorded(classic()[7])
    seal = seal_of(recording, recording.deadlocks[0])
    decision = recording.decisions[seal.decision]
    assert (decision["train"], decision["tick"]) == (seal.train, seal.tick) and decision["action"] != STOP
    recording = recorded(standoff())
    assert seal_of(recording, recording.deadlocks[0]) == (1, 1, None, "train 1 departed")


def test_after_the_seal_no_router_gets_the_trains_out():
    rng, sealed = np.random.default_rng(0), 0
    for seed in range(80):
        scenario = tangle(seed)
        choices = played(scenario, router="random", seed=seed).choices
        recording = record_episode(scenario, "automatic", choices)
        for deadlock in recording.deadlocks:
            seal, simulation, log = seal_of(recording, deadlock), Simulation([scenario], "automatic"), iter(choices)
            simulation.reset()
            while not simulation.over:
                replaying = simulation.world.tick <= seal.tick
                simulation.act(next(log) if replaying else rng.choice(np.flatnonzero(simulation.mask)))
            assert (simulation.world.trains["node"][list(deadlock.trains)] >= 0).all()
            sealed += seal.decision is not None
    assert sealed > 10
