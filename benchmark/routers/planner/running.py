"""How a train runs from one signal to the next."""

import numpy as np

from switchfl.compiled import kernel
from switchfl.engine.state import UNREACHABLE, World
from switchfl.engine.timing import position, route_table_after, running_time, stop_after

from .bookings import gap_for, position_of, signal_after
from .costs import serving_cost
from .plan import FOREVER, Entrance, Plan
from .windows import find_earliest_entries, find_latest_exits, line_opens


@kernel
def cross_cell(train: np.record, tick: int, progress: int) -> tuple[int, int]:
    """When a train that moves on every tick after `tick` can enter its next cell, and its progress there."""
    ticks = running_time(train, 1, progress)
    return min(tick + ticks, FOREVER), progress + ticks * train.speed - train.cell_length


@kernel
def pass_node(plan: Plan, train: np.record, node: int, tick: int, progress: int, stop: int) -> tuple[int, int, int]:
    """`cross_cell` for a train that enters `node` on `tick` and serves any stop there. Also gives its next stop."""
    world = plan.world
    if stop >= 0 and world.timetable.is_platform[node]:
        next_stop, entered = stop_after(world, train, stop, node), tick
        while stop != next_stop:
            tick = max(entered + 1, tick, world.timetable.stops[stop].earliest_departure - 1)
            stop = world.timetable.stops[stop].following
    ready, progress = cross_cell(train, tick, progress)
    return ready, progress, stop


@kernel
def leave_present_cell(world: World, train: np.record) -> tuple[int, int]:
    """`cross_cell` for a train on the map, which may be broken down or standing at a platform."""
    moving_after = max(max(world.tick, train.broken_until) + train.must_stop, train.dwell_until)
    return cross_cell(train, moving_after, train.progress)


@kernel
def moves_from(world: World, train: np.record, node: int, stop: int) -> int:
    return world.timetable.distances[route_table_after(world, train, stop), node] if node >= 0 else UNREACHABLE


@kernel
def unstoppable_start(plan: Plan, handle: int, label: np.record) -> None:
    """Fill in the first label of a train that is on the map, or will depart by itself."""
    world, journey = plan.world, plan.journeys[handle]
    train = world.trains[handle]
    label.parent, label.step, label.node, label.unstoppable = -1, 0, position(train), True
    label.line = train.line if train.node >= 0 else world.track.nodes[train.start].line
    label.gap = gap_for(plan, plan.stretches[label.line].place, journey.claim, handle)
    label.deadline, label.moves = FOREVER, moves_from(world, train, label.node, train.stop)
    if journey.entrance == Entrance.PRESENT:
        label.tick, label.stop, label.cost = world.tick, train.stop, 0
        label.ready, label.progress = leave_present_cell(world, train)
        label.moves = moves_from(world, train, train.next_node, train.stop) + 1
    else:
        label.tick = line_opens(plan, label.line, label.gap, position_of(plan, label.node), journey.due)
        label.ready, label.progress, label.stop = pass_node(plan, train, label.node, label.tick, 0, train.stop)
        label.cost = serving_cost(plan, train.stop, label.stop, label.tick)


@kernel
def run_to_signal(plan: Plan, handle: int, label: np.record, write: bool) -> tuple[int, int, int, int, int, int]:
    """Run as early as the trains ahead allow, up to the next switch or the target, and maybe `write` the steps.

    Returns the moves made, the first and last tick on which the train may leave the cell that it
    has come to, and its progress, next stop and cost so far. The last tick is -1 if a later visitor is in the way.
    """
    world, line, start = plan.world, label.line, position_of(plan, label.node)
    train, ready, progress, stop = world.trains[handle], label.ready, label.progress, label.stop
    cost = label.cost
    if write:
        _write_step(plan.steps[handle, label.step], label.node, line, label.tick)
    if line < 0:
        return 0, label.tick + 1, label.deadline, progress, stop, cost
    last = min(signal_after(plan, line, start) - 1, start + label.moves)
    find_earliest_entries(plan, line, label.gap, start + 1, last + 1, label.tick)
    find_latest_exits(plan, line, label.gap, start, last, label.unstoppable)
    tick, deadline = label.tick, min(label.deadline, plan.latest_exit[start + 1])
    for at in range(start + 1, last + 1):
        tick = max(ready, plan.earliest_entry[at + 1])
        if tick > deadline and not write:
            return 0, tick, -1, progress, stop, cost
        if stop < 0 and not write:
            ready, progress = cross_cell(train, tick, progress)
        else:
            node = plan.line_nodes[plan.stretches[line].first_node + at]
            ready, progress, next_stop = pass_node(plan, train, node, tick, progress, stop)
            if next_stop != stop:
                cost, stop = cost + serving_cost(plan, stop, next_stop, tick), next_stop
            if write:
                _write_step(plan.steps[handle, label.step + at - start], node, line, tick)
        deadline = plan.latest_exit[at + 1]
    ready = tick + 1 if last - start == label.moves else max(ready, plan.earliest_entry[last + 2])
    return last - start, min(ready, FOREVER), deadline, progress, stop, cost


@kernel
def _write_step(step: np.record, node: int, line: int, tick: int) -> None:
    step.node, step.line, step.tick = node, line, tick
