"""Which lines each train on the map is expected to take: its usual route from where it is."""

from typing import Annotated

import numpy as np

from ..compiled import CACHE_LINE, Bundle, choose, count_bits, inlined, kernel, prefetch, records, table, zeros
from ..engine.state import TrainState, World
from ..engine.timing import position
from .lanes import Lanes, following

EXPECTATION = records(
    destination=np.int32,
    moves_left=np.int32,
    moves_in=np.int32,  # how far it is past the first node of its line; -1 while it is still on the switch
    behind=np.int16,  # the next train that holds the same line
    state=np.int8,  # these two repeat the train's, so that a walk need not load its record
    stuck=np.bool_,
)
_MOST_FETCHED, _ROWS_PER_FETCH = 128, CACHE_LINE // EXPECTATION.itemsize


class Intents(Bundle):
    lanes: Lanes
    expectations: Annotated[np.ndarray, table(EXPECTATION)]  # by train
    held: Annotated[np.ndarray, table(np.int32)]  # by train: the line that its expected route begins with
    repaired: Annotated[np.ndarray, table(np.int32)]  # by train: its `broken_until`
    first_holder: Annotated[np.ndarray, table(np.int16)]  # by line
    expected: Annotated[np.ndarray, table(np.int64, 2)]  # by line: a bit for each train expected on it
    episode: int
    tick: int
    sleeps: int
    last_train: int
    moving: int
    standing: int
    ready: int


def empty_intents(world: World) -> Intents:
    trains, lines = len(world.trains), len(world.reservations)
    return Intents(
        lanes=world.prepared,
        expectations=zeros(trains, EXPECTATION),
        held=zeros(trains, np.int32),
        repaired=zeros(trains, np.int32),
        first_holder=zeros(lines, np.int16),
        expected=zeros((lines + 1, (trains + 63) // 64), np.int64),
    )


@inlined
def no_line(intents: Intents) -> int:
    """A row of `expected` that stays empty."""
    return len(intents.expected) - 1


@inlined
def words_in_use(world: World) -> int:
    return (world.train_count + 63) >> 6


@inlined
def is_expected(intents: Intents, handle: int, line: int) -> bool:
    return intents.expected[line, handle >> 6] >> (handle & 63) & 1 != 0


@inlined
def expected_count(world: World, intents: Intents, line: int) -> int:
    count = 0
    for word in range(words_in_use(world)):
        count += count_bits(intents.expected[line, word])
    return count


@inlined
def repair_time(world: World, intents: Intents, handle: int) -> int:
    return max(intents.repaired[handle] - world.tick, 0) if world.broken_until > world.tick else 0


@inlined
def fetch_intents(world: World, intents: Intents) -> None:
    """Start loading what every observation reads, which is seldom in the cache among many worlds."""
    for handle in range(0, min(world.train_count, _MOST_FETCHED), _ROWS_PER_FETCH):
        prefetch(intents.expectations, handle)
    prefetch(intents.held, intents.last_train)
    line = world.trains[world.train].line
    if line >= 0:
        prefetch(intents.expected, line)
        prefetch(intents.expected, world.track.lines[line].reverse)


@inlined
def update_intents(world: World, intents: Intents) -> None:
    """Catch up with the world. Within a tick, only the train that was asked last can have changed."""
    if intents.episode != world.episode:
        _forget(world, intents)
    if intents.tick == world.tick:
        _follow(world, intents, intents.last_train)
    else:
        _follow_all(world, intents)
    intents.last_train = world.train


@kernel
def _forget(world: World, intents: Intents) -> None:
    intents.episode, intents.tick = world.episode, -1
    intents.moving = intents.standing = intents.ready = 0
    for handle in range(world.train_count):
        intents.held[handle], intents.expectations[handle].state = -1, TrainState.WAITING
    intents.first_holder[: len(world.track.lines)] = -1
    intents.expected[: len(world.track.lines)] = 0


@inlined
def _follow_all(world: World, intents: Intents) -> None:
    """A sleeping train does not change, but one that fell asleep since the last look may have."""
    only_awake = intents.sleeps == world.sleeps
    for index in range(world.awake_count if only_awake else world.train_count):
        handle = world.awake[index] if only_awake else index
        train, expectation = world.trains[handle], intents.expectations[handle]
        if train.node >= 0 or intents.held[handle] >= 0:
            _follow(world, intents, handle)
        _count(intents, expectation.state, -1)
        _count(intents, train.state, 1)
        expectation.state, expectation.stuck = train.state, train.stuck
    intents.tick, intents.sleeps = world.tick, world.sleeps


@inlined
def _count(intents: Intents, state: int, change: int) -> None:
    intents.moving += change * (state == TrainState.MOVING)
    intents.standing += change * ((state == TrainState.STOPPED) | (state == TrainState.MALFUNCTION))
    intents.ready += change * (state == TrainState.READY_TO_DEPART)


@inlined
def moves_into(world: World, train: np.record, line: int) -> int:
    """How far the train is past the first node of a line that it holds or starts on."""
    distances, node = world.timetable.distances[train.route_table], position(train)
    moves = max(distances[world.track.lines[line].first] - distances[node], 0)
    return choose(world.track.nodes[node].line == line, moves, -1)


@inlined
def _follow(world: World, intents: Intents, handle: int) -> None:
    train, expectation, lanes = world.trains[handle], intents.expectations[handle], intents.lanes
    line = choose(train.granted_line >= 0, train.granted_line, train.line)
    destination = lanes.destination[train.route_table]
    if line != intents.held[handle] or destination != expectation.destination:
        _reroute(world, intents, handle, destination, line)
    if line >= 0:
        expectation.moves_in = moves_into(world, train, line)
        expectation.moves_left = lanes.moves[line, destination] - expectation.moves_in
        intents.repaired[handle] = train.broken_until


@inlined
def _reroute(world: World, intents: Intents, handle: int, destination: int, line: int) -> None:
    """Move a train's expected route to the line it now holds, touching only the part that differs."""
    expectation, held = intents.expectations[handle], intents.held[handle]
    shared = line if destination == expectation.destination else -1
    while shared >= 0 and not is_expected(intents, handle, shared):
        shared = following(world.track, intents.lanes, destination, shared)
    _toggle(world, intents, handle, expectation.destination, held, shared)
    _toggle(world, intents, handle, destination, line, shared)
    if held >= 0:
        _unlist(intents, handle, held)
    if line >= 0:
        expectation.behind, intents.first_holder[line] = intents.first_holder[line], handle
    intents.held[handle], expectation.destination = line, destination


@inlined
def _toggle(world: World, intents: Intents, handle: int, destination: int, first: int, end: int) -> None:
    track, lanes, line = world.track, intents.lanes, first
    while line != end:
        intents.expected[line, handle >> 6] ^= 1 << (handle & 63)
        line = following(track, lanes, destination, line)


@inlined
def _unlist(intents: Intents, handle: int, line: int) -> None:
    expectations, earlier = intents.expectations, intents.first_holder[line]
    if earlier == handle:
        intents.first_holder[line] = expectations[handle].behind
        return
    while expectations[earlier].behind != handle:
        earlier = expectations[earlier].behind
    expectations[earlier].behind = expectations[handle].behind
