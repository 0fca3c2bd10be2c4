"""The trains that are expected to come the other way along a route, and when they would be met.

An *opposed stretch* is a run of lines that another train is expected to take the other way. Two
trains inside the same one end up face to face, unless one of them turns off.
"""

import numpy as np

from ..compiled import inlined, lowest_bit
from ..engine.state import World
from .features import Exit
from .intents import Intents, expected_count, is_expected, no_line, repair_time, words_in_use
from .scales import nearness, squash

_FEW_WORDS = 4  # up to here, comparing the words one by one is quicker


@inlined
def _moves_to(intents: Intents, other: np.record, line: int) -> int:
    """How far a train is from the first node of a line that it is expected on."""
    return other.moves_left - intents.lanes.moves[line, other.destination]


@inlined
def time_meetings(world: World, intents: Intents, legs: np.ndarray, count: int, out: np.ndarray) -> None:
    expected, words, before = intents.expected, words_in_use(world), no_line(intents)
    for number in range(count + 1):
        after = legs[number].reverse
        if words <= _FEW_WORDS:
            for word in range(words):
                if expected[before, word] != expected[after, word]:
                    _cross_stretch_ends(world, intents, legs, number, before, word, out)
        else:
            for block in range(0, words, 64):
                changed = _changed_words(expected[before, block:words], expected[after, block:words])
                while changed:
                    _cross_stretch_ends(world, intents, legs, number, before, block + lowest_bit(changed), out)
                    changed &= changed - 1
        before = after
    opposed = expected_count(world, intents, legs[0].reverse)
    out[Exit.OPPOSED] = squash(opposed - is_expected(intents, world.train, legs[0].reverse), 2)
    out[Exit.WAIT_CAUSED], out[Exit.WAIT_AHEAD] = squash(out[Exit.WAIT_CAUSED], 30), squash(out[Exit.WAIT_AHEAD], 30)


@inlined
def _changed_words(earlier: np.ndarray, later: np.ndarray) -> int:
    """A bit for each of the first 64 words that differs. With no branch, it compares several at a time."""
    changed = 0
    for word in range(min(len(earlier), 64)):
        changed |= (earlier[word] != later[word]) << word
    return changed


@inlined
def _cross_stretch_ends(
    world: World, intents: Intents, legs: np.ndarray, number: int, before: int, word: int, out: np.ndarray
) -> None:
    """For one word of trains, begin and end the stretches between the reverse line `before` and leg `number`."""
    earlier, later = intents.expected[before, word], intents.expected[legs[number].reverse, word]
    beginning, ending = later & ~earlier, earlier & ~later
    while beginning:
        intents.opposed_from[word * 64 + lowest_bit(beginning)] = number
        beginning &= beginning - 1
    while ending:
        _time_meeting(world, intents, word * 64 + lowest_bit(ending), legs, before, legs[number].begins, out)
        ending &= ending - 1


@inlined
def _time_meeting(
    world: World, intents: Intents, handle: int, legs: np.ndarray, its_first_line: int, end: int, out: np.ndarray
) -> None:
    """Compare when each of the two trains would be inside an opposed stretch that ends at move `end`."""
    pace, own_pace = intents.lanes.paces[handle], intents.lanes.paces[world.train]
    moves = _moves_to(intents, intents.expectations[handle], its_first_line)
    it_enters = moves * pace + repair_time(world, intents, handle)
    if it_enters >= end * own_pace or handle == world.train:
        return
    first_leg = intents.opposed_from[handle]
    begin = max(legs[first_leg].begins, 1) * (first_leg > 0)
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
