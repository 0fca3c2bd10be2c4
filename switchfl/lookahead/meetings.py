"""The trains that are expected to come the other way along a route, and when they would be met.

An *opposed stretch* is a run of lines that another train is expected to take the other way. Two
trains inside the same one end up face to face, unless one of them turns off.
"""

import numpy as np

from ..compiled import inlined, lowest_bit
from ..engine.state import World
from .features import Exit
from .intents import Intents, expected_count, is_expected, repair_time, words_in_use
from .scales import nearness, squash

_FEW_WORDS = 4  # up to here, comparing the words one by one is quicker


@inlined
def _moves_to(intents: Intents, other: np.record, line: int) -> int:
    """How far a train is from the first node of a line that it is expected on."""
    return other.moves_left - intents.lanes.moves[line, other.destination]


@inlined
def time_meetings(world: World, intents: Intents, legs: np.ndarray, count: int, out: np.ndarray) -> None:
    expected, words = intents.expected, words_in_use(world)
    for last in range(count):
        here, beyond = legs[last].reverse, legs[last + 1].reverse
        if words <= _FEW_WORDS:
            for word in range(words):
                _end_stretches(world, intents, legs, last, word, out)
        else:
            for block in range(0, words, 64):
                ending = _words_with_endings(expected[here, block:words], expected[beyond, block:words])
                while ending:
                    _end_stretches(world, intents, legs, last, block + lowest_bit(ending), out)
                    ending &= ending - 1
    opposed = expected_count(world, intents, legs[0].reverse)
    out[Exit.OPPOSED] = squash(opposed - is_expected(intents, world.train, legs[0].reverse), 2)
    out[Exit.WAIT_CAUSED], out[Exit.WAIT_AHEAD] = squash(out[Exit.WAIT_CAUSED], 30), squash(out[Exit.WAIT_AHEAD], 30)


@inlined
def _words_with_endings(here: np.ndarray, beyond: np.ndarray) -> int:
    """A bit for each of the first 64 words that loses a train. With no branch, it compares several at a time."""
    ending = 0
    for word in range(min(len(here), 64)):
        ending |= (here[word] & ~beyond[word] != 0) << word
    return ending


@inlined
def _end_stretches(world: World, intents: Intents, legs: np.ndarray, last: int, word: int, out: np.ndarray) -> None:
    """For one word of trains, time the meetings in the stretches that end with leg `last`."""
    ending = intents.expected[legs[last].reverse, word] & ~intents.expected[legs[last + 1].reverse, word]
    while ending:
        _time_meeting(world, intents, word * 64 + lowest_bit(ending), legs, last, out)
        ending &= ending - 1


@inlined
def _time_meeting(world: World, intents: Intents, handle: int, legs: np.ndarray, last: int, out: np.ndarray) -> None:
    """Compare when each of the two trains would be inside an opposed stretch that ends with leg `last`."""
    pace, own_pace, end = intents.lanes.paces[handle], intents.lanes.paces[world.train], legs[last + 1].begins
    moves = _moves_to(intents, intents.expectations[handle], legs[last].reverse)
    it_enters = moves * pace + repair_time(world, intents, handle)
    if it_enters >= end * own_pace or handle == world.train:
        return
    first = last
    while first > 0 and is_expected(intents, handle, legs[first - 1].reverse):
        first -= 1
    begin = max(legs[first].begins, 1) * (first > 0)
    it_leaves = it_enters + (end - begin) * pace
    if begin * own_pace < it_leaves:
        out[Exit.MEETING_NEARNESS] = max(out[Exit.MEETING_NEARNESS], nearness(begin))
        if it_enters < begin * own_pace:
            out[Exit.WAIT_AHEAD] = max(out[Exit.WAIT_AHEAD], it_leaves - begin * own_pace)
        else:
            out[Exit.WAIT_CAUSED] += end * own_pace - it_enters


@inlined
def approaching(world: World, intents: Intents, line: int, pace: float) -> float:
    """The other trains expected on a line, weighed by nearness and by how much faster than `pace` they are."""
    total = 0.0
    for word in range(words_in_use(world)):
        trains = intents.expected[line, word]
        while trains:
            handle = word * 64 + lowest_bit(trains)
            trains &= trains - 1
            moves, its_pace = _moves_to(intents, intents.expectations[handle], line), intents.lanes.paces[handle]
            counts = (its_pace < pace) & (handle != world.train) & (moves >= 0)
            total += (1 - its_pace / pace) * nearness(moves) * counts
    return total
