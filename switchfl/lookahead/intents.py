"""Which lines each train on the map is expected to take: its usual route from where it is."""

from typing import Annotated

import numpy as np

from ..compiled import Bundle, inlined, kernel, records, table, zeros
from ..engine.state import Lanes, TrainState, World
from ..engine.timing import position

EXPECTATION = records(
    line=np.int32,  # the line that its expected route begins with
    destination=np.int32,
    behind=np.int32,  # the next train that holds the same line
    moves_in=np.int32,  # how far it is past that line's first node; -1 while it is still on the switch
    moves_left=np.int32,
    pace=np.float32,  # ticks per move
    repair=np.int32,  # ticks
    opposed_from=np.int32,  # during a walk: the move at which this train begins to oppose the route
)

LINE_USE = records(expected=np.int32, first_holder=np.int32)


class Intents(Bundle):
    expectations: Annotated[np.ndarray, table(EXPECTATION)]  # by train
    uses: Annotated[np.ndarray, table(LINE_USE)]  # by line
    expected: Annotated[np.ndarray, table(np.int64, 2)]  # by line: a bit for each train expected on it
    episode: int
    tick: int
    last_train: int
    on_map: int
    standing: int
    ready: int


def empty_intents(world: World) -> Intents:
    trains, lines = len(world.trains), len(world.reservations)
    return Intents(
        expectations=zeros(trains, EXPECTATION),
        uses=zeros(lines, LINE_USE),
        expected=zeros((lines, (trains + 63) // 64), np.int64),
    )


@kernel
def is_expected(intents: Intents, handle: int, line: int) -> bool:
    return intents.expected[line, handle >> 6] >> (handle & 63) & 1 != 0


@kernel
def update_intents(world: World, intents: Intents) -> None:
    """Catch up with the world. Within a tick, only the train that was asked last can have changed."""
    if intents.episode != world.episode:
        _forget(world, intents)
    if intents.tick == world.tick:
        _follow(world, intents, intents.last_train)
    else:
        on_map = standing = ready = 0
        for handle in range(world.train_count):
            train = world.trains[handle]
            if train.node >= 0 or intents.expectations[handle].line >= 0:
                _follow(world, intents, handle)
            on_map += train.node >= 0
            standing += train.node >= 0 and train.state != TrainState.MOVING
            ready += train.state == TrainState.READY_TO_DEPART
        intents.tick, intents.on_map, intents.standing, intents.ready = world.tick, on_map, standing, ready
    intents.last_train = world.train


@kernel
def _forget(world: World, intents: Intents) -> None:
    intents.episode, intents.tick = world.episode, -1
    for handle in range(world.train_count):
        train, expectation = world.trains[handle], intents.expectations[handle]
        expectation.line, expectation.pace = -1, train.cell_length / train.speed
    for line in range(len(world.track.lines)):
        intents.uses[line].expected, intents.uses[line].first_holder = 0, -1
        for word in range(intents.expected.shape[1]):
            intents.expected[line, word] = 0


@inlined
def moves_into(world: World, train: np.record, line: int) -> int:
    """How far the train is past the first node of a line that it holds or starts on."""
    distances, node = world.timetable.distances, position(train)
    if world.track.nodes[node].line != line:
        return -1
    return max(distances[train.route_table, world.track.lines[line].first] - distances[train.route_table, node], 0)


@inlined
def _follow(world: World, intents: Intents, handle: int) -> None:
    train, expectation, lanes = world.trains[handle], intents.expectations[handle], world.timetable.lanes
    line = train.granted_line if train.granted_line >= 0 else train.line
    destination = lanes.destination[train.route_table]
    if line != expectation.line or destination != expectation.destination:
        _reroute(lanes, intents, handle, destination, line)
    if line >= 0:
        expectation.moves_in, expectation.repair = (
            moves_into(world, train, line),
            max(train.broken_until - world.tick, 0),
        )
        expectation.moves_left = lanes.steps[destination, line].moves - expectation.moves_in


@kernel
def _reroute(lanes: Lanes, intents: Intents, handle: int, destination: int, line: int) -> None:
    """Move a train's expected route to the line it now holds, touching only the part that differs."""
    expectation = intents.expectations[handle]
    shared = line if destination == expectation.destination else -1
    while shared >= 0 and not is_expected(intents, handle, shared):
        shared = lanes.steps[destination, shared].following
    _toggle(lanes, intents, handle, expectation.destination, expectation.line, shared, -1)
    _toggle(lanes, intents, handle, destination, line, shared, 1)
    if expectation.line >= 0:
        _unlist(intents, handle)
    if line >= 0:
        expectation.behind, intents.uses[line].first_holder = intents.uses[line].first_holder, handle
    expectation.line, expectation.destination = line, destination


@kernel
def _toggle(lanes: Lanes, intents: Intents, handle: int, destination: int, first: int, end: int, change: int) -> None:
    line = first
    while line != end:
        intents.expected[line, handle >> 6] ^= 1 << (handle & 63)
        intents.uses[line].expected += change
        line = lanes.steps[destination, line].following


@kernel
def _unlist(intents: Intents, handle: int) -> None:
    expectations = intents.expectations
    use = intents.uses[expectations[handle].line]
    if use.first_holder == handle:
        use.first_holder = expectations[handle].behind
        return
    earlier = use.first_holder
    while expectations[earlier].behind != handle:
        earlier = expectations[earlier].behind
    expectations[earlier].behind = expectations[handle].behind
