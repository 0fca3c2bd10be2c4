"""The trains that are expected to come the other way along a route, and when they would be met.

An *opposed stretch* is a run of lines that another train is expected to take the other way. Two
trains inside the same one end up face to face, unless one of them turns off.
"""

import numpy as np

from ..compiled import inlined, kernel, lowest_bit, on_stack, records
from ..engine.state import World
from ..scenario import MAX_TRAINS
from .features import Exit
from .intents import Intents, expected_count, is_expected, repair_time, words_in_use
from .scales import nearness, squash

_FEW_WORDS = 10  # up to here, comparing the words one by one is quicker
_ENDING = records(trains=np.int64, word=np.int32, last=np.int32)
"""One word of the trains whose opposed stretch ends with leg `last`."""
_STRETCH = records(it_enters=np.float64, handle=np.int32, last=np.int32)
_ENDINGS, _STRETCHES = np.zeros(MAX_TRAINS // 64 + 1, _ENDING), np.zeros(4 * 64, _STRETCH)


@inlined
def _moves_to(other: np.record, moves_from_line: np.ndarray) -> int:
    """How far a train is from the first node of a line that it is expected on, given that line's row of `moves`."""
    return other.moves_left - moves_from_line[other.destination]


@kernel
def time_meetings(world: World, intents: Intents, legs: np.ndarray, count: int, out: np.ndarray) -> None:
    _time_meetings(world, intents, legs, count, on_stack(_ENDINGS), on_stack(_STRETCHES), out)


@inlined
def _time_meetings(
    world: World, intents: Intents, legs: np.ndarray, count: int, endings: np.ndarray, near: np.ndarray, out: np.ndarray
) -> None:
    """Few of the many stretches hold a meeting, and a test of each would often be mispredicted. So they are sifted."""
    words, last = words_in_use(world), 0
    while last < count:
        listed = kept = 0
        while last < count and listed + words <= len(endings):
            listed, last = _list_endings(intents, legs, last, words, endings, listed), last + 1
        for index in range(listed):
            kept = _keep_near(world, intents, legs, endings[index], near, kept)
            if kept + 64 > len(near) or index == listed - 1:
                for number in range(kept):
                    _time_meeting(world, intents, near[number], legs, out)
                kept = 0
    opposed = expected_count(world, intents, legs[0].reverse)
    out[Exit.OPPOSED] = squash(opposed - is_expected(intents, world.train, legs[0].reverse), 2)
    out[Exit.WAIT_CAUSED], out[Exit.WAIT_AHEAD] = squash(out[Exit.WAIT_CAUSED], 30), squash(out[Exit.WAIT_AHEAD], 30)


@inlined
def _list_endings(intents: Intents, legs: np.ndarray, last: int, words: int, endings: np.ndarray, listed: int) -> int:
    here, beyond = intents.expected[legs[last].reverse], intents.expected[legs[last + 1].reverse]
    if words <= _FEW_WORDS:
        for word in range(words):
            listed += _note_ending(endings[listed], here[word] & ~beyond[word], word, last)
        return listed
    for block in range(0, words, 64):
        losing = _words_with_endings(here[block:words], beyond[block:words])
        while losing:
            word = block + lowest_bit(losing)
            listed += _note_ending(endings[listed], here[word] & ~beyond[word], word, last)
            losing &= losing - 1
    return listed


@inlined
def _note_ending(ending: np.record, trains: int, word: int, last: int) -> bool:
    ending.trains, ending.word, ending.last = trains, word, last
    return trains != 0


@inlined
def _words_with_endings(here: np.ndarray, beyond: np.ndarray) -> int:
    """A bit for each of the first 64 words that loses a train. With no branch, it compares several at a time."""
    ending = 0
    for word in range(min(len(here), 64)):
        ending |= (here[word] & ~beyond[word] != 0) << word
    return ending


@inlined
def _keep_near(world: World, intents: Intents, legs: np.ndarray, ending: np.record, near: np.ndarray, kept: int) -> int:
    """Keep the trains that enter their stretch before the deciding one leaves, and may be there when it enters."""
    trains, first_handle, last = ending.trains, ending.word * 64, ending.last
    expectations, paces, moves = intents.expectations, intents.lanes.paces, intents.lanes.moves[legs[last].reverse]
    own_pace, begin, end = paces[world.train], _begin(legs, last), legs[last + 1].begins
    longer, any_broken = intents.expected[legs[max(last - 1, 0)].reverse, ending.word], world.broken_until > world.tick
    while trains:
        bit, trains = lowest_bit(trains), trains & (trains - 1)
        handle, stretch = first_handle + bit, near[kept]
        other, pace = expectations[handle], paces[handle]
        it_enters = _moves_to(other, moves) * pace
        if any_broken:
            it_enters += repair_time(world, intents, handle)
        stretch.it_enters, stretch.handle, stretch.last = it_enters, handle, last
        may_stay = (longer >> bit & 1) | (begin * own_pace < it_enters + (end - begin) * pace)
        kept += (it_enters < end * own_pace) & may_stay
    return kept


@inlined
def _begin(legs: np.ndarray, first: int) -> int:
    return max(legs[first].begins, 1) * (first > 0)


@inlined
def _time_meeting(world: World, intents: Intents, stretch: np.record, legs: np.ndarray, out: np.ndarray) -> None:
    """Compare when each of the two trains would be inside an opposed stretch."""
    handle, it_enters, first, end = stretch.handle, stretch.it_enters, stretch.last, legs[stretch.last + 1].begins
    while first > 0 and is_expected(intents, handle, legs[first - 1].reverse):
        first -= 1
    begin, own_pace = _begin(legs, first), intents.lanes.paces[world.train]
    it_leaves = it_enters + (end - begin) * intents.lanes.paces[handle]
    if begin * own_pace < it_leaves and handle != world.train:
        out[Exit.MEETING_NEARNESS] = max(out[Exit.MEETING_NEARNESS], nearness(begin))
        if it_enters < begin * own_pace:
            out[Exit.WAIT_AHEAD] = max(out[Exit.WAIT_AHEAD], it_leaves - begin * own_pace)
        else:
            out[Exit.WAIT_CAUSED] += end * own_pace - it_enters


@inlined
def approaching(world: World, intents: Intents, line: int, pace: float) -> float:
    """The other trains expected on a line, weighed by nearness and by how much faster than `pace` they are."""
    total, from_line = 0.0, intents.lanes.moves[line]
    for word in range(words_in_use(world)):
        trains = intents.expected[line, word]
        while trains:
            handle = word * 64 + lowest_bit(trains)
            trains &= trains - 1
            moves, its_pace = _moves_to(intents.expectations[handle], from_line), intents.lanes.paces[handle]
            counts = (its_pace < pace) & (handle != world.train) & (moves >= 0)
            total += (1 - its_pace / pace) * nearness(moves) * counts
    return total
