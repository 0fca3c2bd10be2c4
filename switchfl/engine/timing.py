"""Distances, running times and delays."""

import numpy as np

from ..compiled import choose, inlined, kernel
from .state import UNREACHABLE, TrainState, World


@inlined
def position(train: np.record) -> int:
    """The node that a train is on, or will start on."""
    return train.node if train.node >= 0 else train.start


@inlined
def at_cell_end(train: np.record) -> bool:
    """Whether one more tick of running takes the train out of its cell."""
    return train.progress + train.speed >= train.cell_length


@inlined
def moves_left(world: World, train: np.record, node: int) -> int:
    """The train's shortest way from `node` to its target, by way of its remaining stops."""
    return world.timetable.distances[train.route_table, node] if node >= 0 else UNREACHABLE


@inlined
def moves_by_exit(world: World, train: np.record, entry: int, exit: int) -> int:
    """The train's shortest way from the switch node `entry` if it takes `exit`."""
    distances, ahead = world.timetable.distances, world.track.nodes[entry].ahead[exit]
    if distances[train.route_table, entry] == 0:
        return 0
    moves = distances[table_beyond(world, train, entry), max(ahead, 0)] + 1
    return choose(ahead >= 0, min(moves, UNREACHABLE), UNREACHABLE)


@inlined
def table_beyond(world: World, train: np.record, node: int) -> int:
    """The row of `distances` that a train follows once it has been on `node`."""
    if train.stop < 0 or not world.timetable.is_platform[node]:
        return train.route_table
    return route_table_after(world, train, stop_after(world, train, train.stop, node))


@kernel
def route_table_after(world: World, train: np.record, next_stop: int) -> int:
    """The row of `distances` that a train follows once `next_stop` (-1 for none) is its next stop."""
    return world.timetable.stops[next_stop].route_table if next_stop >= 0 else train.target_table


@kernel
def stop_after(world: World, train: np.record, next_stop: int, node: int) -> int:
    """A train's next stop once it has been on `node`: a later one if it serves `next_stop` there."""
    timetable = world.timetable
    for number in range(train.first_platform, train.end_platform):
        platform = timetable.platforms[number]
        if platform.stop == next_stop and platform.node == node:
            following = timetable.stops[next_stop].following
            if timetable.distances[route_table_after(world, train, following), node] < UNREACHABLE:
                next_stop = following
    return next_stop


@inlined
def running_time(train: np.record, moves: int, progress: int) -> int:
    """The ticks that `moves` take at the train's speed, with `progress` made in the first cell."""
    length = np.int64(moves) * train.cell_length - progress
    return length if train.speed == 1 else (length + train.speed - 1) // train.speed


@inlined
def delay_terms(world: World, train: np.record) -> tuple[int, int]:
    """Until the train moves, its delay on any tick is the larger of the first term plus the tick, and the second."""
    if train.state == TrainState.DONE:
        return -(2**40), train.arrival - train.latest_arrival
    moves = moves_left(world, train, position(train))
    running = running_time(train, moves, train.progress) if moves < UNREACHABLE else 0
    earliest = running + (train.dwell_until if train.node >= 0 else train.earliest_departure)
    if train.stop >= 0:
        earliest = max(earliest, world.timetable.stops[train.stop].earliest_finish)
    return running - train.latest_arrival, earliest - train.latest_arrival


@inlined
def delay(world: World, train: np.record) -> int:
    """Expected or actual arrival minus latest arrival. A train with no way to its target has no running time."""
    growing, least = delay_terms(world, train)
    return max(growing + world.tick, least)


@kernel
def total_delay(world: World) -> int:
    total = 0
    for handle in range(world.train_count):
        total += delay(world, world.trains[handle])
    return total
