import hashlib

import numpy as np
import pytest
from railways import E, W, busy, draw, tangle, train

from switchfl import ASyncSwitchEnv, VectorSwitchEnv
from switchfl.dispatch import ClearanceObserver, DispatchObserver, trains_held_up
from switchfl.engine.state import STOP
from switchfl.lookahead import LookaheadObserver
from switchfl.simulation import Simulation

SINGLE_TRACK = """
────┮───┭───┮───┭────
────┘   ╵   ╵   └────
"""
DOUBLE_TRACK = """
────┮─┭────────────┮─┭────
────┘ └────────────┘ └────
"""


def stream(scenario, observer, hold=1):
    """The observations of an episode that is played by a fixed rule, with its actions."""
    simulation, rows = Simulation([scenario], "signalled", observer, hold=hold), []
    simulation.reset()
    while not simulation.over:
        allowed = np.flatnonzero(simulation.mask)
        action = allowed[(simulation.world.tick * 7 + simulation.world.train) % 5 % len(allowed)]
        rows.append([*simulation.observation, action])
        simulation.act(action)
    return np.array(rows, np.float32).reshape(-1, observer.size + 1)


def last_seen(scenario, held_at, handle):
    """What `handle` sees last, by name, if each train in `held_at` waits at that column and others go on."""
    simulation = Simulation([scenario], observer=DispatchObserver())
    simulation.reset()
    while not simulation.over:
        world = simulation.world
        if world.train == handle:
            seen = simulation.observation.copy()
        waits = held_at.get(world.train) == world.track.nodes[world.entry].column
        simulation.act(STOP if waits else simulation.mask.argmax())
    return dict(zip(DispatchObserver.features, seen, strict=True)) | {"held_up": trains_held_up(seen[None])[0]}


@pytest.mark.parametrize(
    ("observer", "pinned"),
    [
        (LookaheadObserver(), "77f3a56b5d6b2780"),
        (DispatchObserver(), "6fc5f0037988b03b"),
        (ClearanceObserver(), "67a9a8313bad1d08"),
    ],
    ids=["lookahead", "dispatch", "clearance"],
)
def test_the_vectors_are_pinned(observer, pinned):
    """Stored checkpoints depend on every value, so other features need another observer."""
    rows = np.concatenate([stream(each, observer) for each in (*map(busy, range(6)), *map(tangle, range(60)))])
    assert (rows != 0).any(axis=0).all()
    assert hashlib.sha256((rows.round(4) + np.float32(0)).tobytes()).hexdigest()[:16] == pinned


def test_it_begins_with_the_lookahead_vector_and_stays_in_its_bounds():
    for scenario in (*map(busy, range(3)), *map(tangle, range(60))):
        ours, plain = (
            stream(scenario, each, hold=(4, 2))[:, :-1] for each in (DispatchObserver(), LookaheadObserver())
        )
        np.testing.assert_array_equal(ours[:, : LookaheadObserver.size], plain)
        assert (np.abs(ours) <= 1).all()


def test_forced_decisions_and_earlier_episodes_change_nothing():
    rows = stream(busy(1), DispatchObserver())
    switches = ASyncSwitchEnv(busy(1), DispatchObserver(), departures="signalled")
    worlds = VectorSwitchEnv([busy(0), busy(1)], 1, observer=DispatchObserver(), departures="signalled")
    switches.reset()
    seen, info = worlds.reset()
    while not info["episodes_done"][0]:
        seen, *_, info = worlds.step(info["action_mask"].argmax(axis=1))
    for row in rows:
        while not switches.simulation.mask[:STOP].any():
            switches.step(switches.switch_action(STOP))
        np.testing.assert_array_equal([switches.last()[0], seen[0]], [row[:-1], row[:-1]])
        switches.step(switches.switch_action(int(row[-1])))
        seen, *_ = worlds.step([int(row[-1])])


def test_it_counts_the_queue_behind_a_train():
    queue = [train((0, column, E), (1, 19)) for column in (7, 6, 5)]
    seen = last_seen(draw(SINGLE_TRACK, *queue), {0: 12}, 0)
    assert seen["held_up"] == pytest.approx(2) and seen["holds_up_longest"] > 0.5
    assert seen["exit0_circle"] == seen["exit0_obstacle"] == 0


def test_it_sees_two_trains_that_wait_for_each_other():
    scenario = draw(SINGLE_TRACK, train((0, 1, E), (1, 19)), train((0, 19, W), (0, 0)))
    seen = last_seen(scenario, {0: 4, 1: 12}, 0)
    assert seen["exit0_circle"] == seen["exit0_circle_has_choice"] == seen["exit0_obstacle_yields"] == 1
    assert seen["exit0_obstacle"] > 0 and seen["held_up"] == pytest.approx(1)


def test_it_finds_the_way_round_a_jam_only_where_there_is_one():
    def way_round(picture, target):
        scenario = draw(picture, train((0, 1, E), target), train((0, 9, E), target), breakdowns=[(4, 1, 100)])
        seen = last_seen(scenario, {0: 4}, 0)
        assert seen["exit0_jam_nearness"] > 0
        return seen["exit0_way_round_jams"]

    assert way_round(DOUBLE_TRACK, (1, 24)) < 0.3 < 0.6 < way_round(SINGLE_TRACK, (1, 19))
