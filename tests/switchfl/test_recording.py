import numpy as np
import pytest
from episodes import passing, played, recorded, standoff
from railways import E, busy, classic, draw, tangle, train, turns

from switchfl import ASyncSwitchEnv
from switchfl.deadlocks import Deadlock, StuckTrain, group_deadlocks, waits_for
from switchfl.engine.network import network_of
from switchfl.engine.state import STOP, MaskReason
from switchfl.recording import Status, record_episode
from switchfl.scenario import Stop
from switchfl.simulation import Simulation


def statuses(recording, handle):
    return [Status(recording.at(tick)[handle]["status"]) for tick in range(recording.ticks + 1)]


@pytest.mark.parametrize("departures", ["automatic", "signalled"])
def test_every_decision_and_position_is_the_engines(departures):
    for seed, scenario in enumerate([busy(0), *map(tangle, range(25))]):
        original = played(scenario, departures, "random", seed)
        recording = record_episode(scenario, departures, original.choices)
        assert recording.outcome == original.outcome()
        noted = {
            (int(row["train"]), int(row["tick"]) + repeat): (row["entry"], row["closures"].tolist(), row["action"])
            for row in recording.decisions
            for repeat in range(row["repeats"])
        }
        simulation, choices = Simulation([scenario], departures, every_decision=True), iter(original.choices)
        simulation.reset()
        found, checked = set(), -1
        while not simulation.over:
            world = simulation.world
            action = next(choices) if simulation.mask[:STOP].any() else STOP
            assert noted.pop((world.train, world.tick)) == (world.entry, world.closures.tolist(), action)
            assert recording.at(world.tick)["node"].tolist() == world.trains["node"].tolist()
            if world.tick != checked:
                found, checked = found | set(simulation.deadlocked_trains()), world.tick
                assert found <= recording.waits_at(world.tick).keys()
            simulation.act(action)
        assert not noted
        oncoming = recording.decisions["closures"] == MaskReason.ONCOMING_TRAIN
        assert (recording.decisions["blockers"][oncoming] >= 0).all()


def test_every_deadlocked_train_is_explained_once():
    knots = 0
    for seed in range(150):
        scenario = tangle(seed)
        recording = recorded(scenario, router="random", seed=seed)
        named = [handle for deadlock in recording.deadlocks for handle in deadlock.trains + deadlock.queue]
        assert sorted(named) == sorted(recording.stuck) and len(named) == recording.outcome.deadlocked
        for handle, (tick, others) in recording.stuck.items():
            assert recording.at(tick)[handle]["node"] == recording.at(recording.ticks)[handle]["node"]
            assert all(recording.stuck[other].tick <= tick for other in others)
        knots += sum(len(deadlock.trains) > 1 for deadlock in recording.deadlocks)
    assert knots > 10


def test_a_deadlock_has_its_tick_its_waits_and_its_queue():
    recording = recorded(standoff())
    # Both enter on tick 2, reach the switch three cells later, and stand from tick 6.
    assert recording.deadlocks == [Deadlock(6, (0, 1), (2,))]
    assert recording.stuck == {0: StuckTrain(6, (1,)), 1: StuckTrain(6, (0,)), 2: StuckTrain(17, (0,))}
    assert recording.waits_at(5) == {}
    (held,) = recording.decisions[recording.decisions["train"] == 0]
    assert (held["tick"], held["repeats"], held["action"]) == (5, 25, STOP)
    assert held["closures"].tolist() == [MaskReason.ONCOMING_TRAIN, MaskReason.TARGET_UNREACHABLE]
    assert held["blockers"].tolist() == [1, -1]
    assert waits_for(played(standoff())) == {0: (1,), 1: (0,), 2: (0,)}


def test_a_train_at_an_open_end_waits_for_nobody():
    recording = recorded(draw("╶── ─╴", train((0, 1, E), (0, 5))))
    assert recording.stuck[0].waits_for == () and recording.deadlocks[0].trains == (0,)


def test_a_queue_counts_for_the_earliest_knot():
    stuck = {0: (9, (1,)), 1: (9, (0,)), 2: (4, (3,)), 3: (4, (2,)), 4: (12, (0, 2)), 5: (13, (4,))}
    assert group_deadlocks({handle: StuckTrain(*each) for handle, each in stuck.items()}) == [
        Deadlock(4, (2, 3), (4, 5)),
        Deadlock(9, (0, 1), ()),
    ]


def test_asking_who_waits_changes_nothing():
    env, found = ASyncSwitchEnv(classic()[7]), False
    for _ in turns(env, stop_share=0):
        before = env.world.trains.tobytes(), env.world.reservations.tobytes()
        waits = waits_for(env.simulation)
        assert sorted(waits) == env.deadlocked_trains
        assert before == (env.world.trains.tobytes(), env.world.reservations.tobytes())
        found |= bool(waits)
    assert found


def test_statuses_and_reservations():
    scenario = passing()
    recording = recorded(scenario)
    slow, waiting = statuses(recording, 0), statuses(recording, 1)
    assert [tick for tick, status in enumerate(slow) if status == Status.BROKEN_DOWN] == [5, 6, 7]
    assert waiting[:5] == [Status.NOT_DUE] * 2 + [Status.WAITING_TO_DEPART, Status.MOVING, Status.HELD]
    assert slow[-1] == waiting[-1] == Status.ARRIVED
    own = recording.sightings[recording.sightings["train"] == 0]
    ends = {network_of(scenario).place_of(node) for node in own["reserved_to"] if node >= 0}
    assert ends == {(0, 5, E), (0, 11, E)}  # short of the switch, and then at the target


@pytest.mark.parametrize(("departure", "ticks"), [(0, [5]), (9, [5, 6, 7, 8])])
def test_standing_at_a_platform_is_not_being_held(departure, ticks):
    stop = Stop(((0, 3, E),), departure, 50)
    seen = statuses(recorded(draw("╶──────╴", train((0, 1, E), (0, 6), stops=[stop]))), 0)
    assert [tick for tick, status in enumerate(seen) if status == Status.AT_STOP] == ticks
    assert Status.HELD not in seen


def test_a_log_that_does_not_fit_is_refused():
    scenario = passing()
    choices = played(scenario).choices
    for log, cause in [
        (choices[:1], "before the episode does"),
        (np.append(choices, 0), "but there are"),
        (1 - choices, "cannot take action 1"),
        ([7], "actions 0, 1 and 2"),
    ]:
        with pytest.raises(ValueError, match=cause):
            record_episode(scenario, "automatic", log)
    cut_short = record_episode(scenario, "automatic", choices[:1], may_end_early=True)
    assert 0 < cut_short.ticks < recorded(scenario).ticks
