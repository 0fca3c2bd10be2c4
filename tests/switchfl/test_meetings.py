"""The lookahead observer sifts the opposing trains in bulk. Here each of them is timed on its own."""

import dataclasses
import itertools

import numpy as np
from railways import busy

from switchfl.lookahead import PER_EXIT, Exit, LookaheadObserver, meetings
from switchfl.lookahead.intents import empty_intents, is_expected, repair_time, update_intents, words_in_use
from switchfl.lookahead.route import LEG, REACH_IN_LINES, trace_route
from switchfl.simulation import Simulation

TIMED = [Exit.MEETING_NEARNESS, Exit.WAIT_AHEAD, Exit.WAIT_CAUSED]


def one_by_one(world, intents, legs, count):
    lanes, nearest, wait_ahead, wait_caused = intents.lanes, 0, 0, 0
    own_pace = float(lanes.paces[world.train])
    for handle in set(np.flatnonzero(intents.held >= 0).tolist()) - {world.train}:
        other, pace = intents.expectations[handle], float(lanes.paces[handle])
        opposes = [is_expected(intents, handle, line) for line in legs["reverse"][:count].tolist()]
        for opposed, stretch in itertools.groupby(range(count), opposes.__getitem__):
            first, last = (numbers := list(stretch))[0], numbers[-1]
            if not opposed:
                continue
            begin, end = max(legs["begins"][first], 1) if first else 0, legs["begins"][last + 1]
            moves = other["moves_left"] - lanes.moves[legs["reverse"][last], other["destination"]]
            enters = moves * pace + repair_time(world, intents, handle)
            leaves = enters + (end - begin) * pace
            if enters < end * own_pace and begin * own_pace < leaves:
                nearest = max(nearest, 12 / (12 + begin))
                if enters < begin * own_pace:
                    wait_ahead = max(wait_ahead, leaves - begin * own_pace)
                else:
                    wait_caused += end * own_pace - enters
    return nearest, wait_ahead / (wait_ahead + 30), wait_caused / (wait_caused + 30)


def test_the_sifting_loses_no_meeting_even_with_the_least_room():
    rng, seen = np.random.default_rng(0), []
    for scenario, copies in ((busy(0), 1), (busy(1), 8), (busy(2), 60)):
        simulation = Simulation(
            [dataclasses.replace(scenario, trains=scenario.trains * copies)], None, LookaheadObserver()
        )
        simulation.reset()
        world, legs = simulation.world, np.zeros(REACH_IN_LINES + 1, LEG)
        intents, least = empty_intents(world), (meetings._ENDINGS[: words_in_use(world)], meetings._STRETCHES[:64])
        for _ in range(400):
            if simulation.over:
                break
            update_intents(world, intents)
            exit = simulation.mask.argmax()
            if count := trace_route(world, intents, exit, legs):
                usual, cramped = np.zeros((2, PER_EXIT), np.float32)
                meetings.time_meetings(world, intents, legs, count, usual)
                meetings._time_meetings(world, intents, legs, count, *map(np.copy, least), cramped)
                np.testing.assert_array_equal(cramped, usual)
                np.testing.assert_allclose(usual[TIMED], one_by_one(world, intents, legs, count), rtol=1e-5)
                seen.append(usual[TIMED])
            simulation.act((rng.random(3) * simulation.mask).argmax())
    assert (np.count_nonzero(seen, axis=0) > 20).all()
