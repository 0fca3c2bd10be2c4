"""Logs of train actions: their replay, their deadlocks and their recordings."""

import numpy as np
import pytest
from episodes import passing, played
from railways import E, N, S, W, busy, draw, tangle, train

from switchfl.deadlocks import Deadlock
from switchfl.engine.state import TrainAction
from switchfl.recording import Status, record_episode
from switchfl.recording.replay import BadLog, replay, start_replay
from switchfl.simulation.direct import jammed_trains

SAME_FIGURES = ("score", "delay", "ticks", "delivered", "on_time", "never_departed", "unreachable")


def always(action, scenario):
    return np.full((scenario.horizon, len(scenario.trains)), action)


def test_a_routers_train_actions_give_its_figures():
    for seed, scenario in enumerate([busy(0), *map(tangle, range(40))]):
        original = played(scenario, router="random", seed=seed)
        outcome = replay(scenario, "automatic", original.train_actions).outcome()
        assert [outcome[name] for name in SAME_FIGURES] == [original.outcome()[name] for name in SAME_FIGURES]


def test_no_actions_ever_free_a_jammed_train():
    knots = 0
    for seed in range(60):
        scenario = tangle(seed)
        actions = np.random.default_rng(seed).choice(5, always(0, scenario).shape, p=[0.05, 0.3, 0.3, 0.3, 0.05])
        episode, jammed_at = start_replay(scenario, "automatic", actions), {}
        for tick in range(0, scenario.horizon + 3, 3):
            episode.play_until(tick)
            jammed, nodes = jammed_trains(episode.world), episode.world.trains["node"]
            assert all(handle in jammed and nodes[handle] == node for handle, node in jammed_at.items())
            jammed_at = {handle: nodes[handle] for handle in jammed}
        knots += any(jammed.values())
    assert knots > 10


def test_trains_nose_to_nose_are_deadlocked_with_their_queue():
    trains = train((0, 3, E), (0, 9)), train((0, 8, W), (0, 1)), train((0, 1, E), (0, 9), depart=5)
    scenario = draw("╶─────────╴", *trains, horizon=20)
    recording = record_episode(scenario, "automatic", always(TrainAction.FORWARD, scenario))
    assert recording.is_direct and not len(recording.decisions)
    assert recording.deadlocks == [Deadlock(4, (0, 1), (2,))]
    assert (recording.outcome.deadlocked, recording.outcome.decisions) == (3, 3 * 20)
    assert (recording.at(20)["status"] == Status.DEADLOCKED).all()


def test_a_train_with_a_free_exit_is_not_deadlocked():
    scenario = draw("╶─┭─╴\n  ╵", train((0, 2, E), (0, 4)), train((0, 3, W), (0, 0)), horizon=9)
    outcome = replay(scenario, "automatic", always(TrainAction.FORWARD, scenario)).outcome()
    assert (outcome.delivered, outcome.deadlocked) == (0, 0)


def test_a_full_ring_can_turn():
    starts = [(0, 0, N), (0, 1, E), (1, 1, S), (1, 0, W)]
    scenario = draw("┌┐╷\n└┘╵", *(train(start, (0, 2)) for start in starts), horizon=9)
    actions = always(TrainAction.STOP, scenario)
    actions[:2] = TrainAction.FORWARD
    outcome = replay(scenario, "automatic", actions).outcome()
    assert (outcome.never_departed, outcome.deadlocked) == (0, 0)


def test_a_recording_shows_the_exit_that_a_train_takes():
    scenario = draw("╶─┭─╴\n  ╵", train((0, 1, E), (1, 2)))
    original = played(scenario)
    ours, theirs = (record_episode(scenario, "automatic", log) for log in (original.choices, original.train_actions))
    assert theirs.sightings[["tick", "node", "exit"]].tolist() == ours.sightings[["tick", "node", "exit"]].tolist()
    assert theirs.sightings["exit"].any()


def test_actions_that_do_not_fit_are_refused():
    scenario = passing()
    actions = played(scenario).train_actions
    for log, cause in [
        (actions[:-1], "cut short"),
        (np.vstack([actions, actions[-1]]), "too long"),
        (actions[:, :1], "a row for each tick, of 2"),
        (actions + 3, "from 0 to 4"),
    ]:
        with pytest.raises(BadLog, match=cause):
            replay(scenario, "automatic", log)
    assert record_episode(scenario, "automatic", actions[:5], may_end_early=True).ticks == 5
