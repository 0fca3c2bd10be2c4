"""Large-neighbourhood search: replan a delayed train together with a few that are in its way."""

import numpy as np

from switchfl.compiled import kernel
from switchfl.engine.rng import random_below
from switchfl.engine.state import UNREACHABLE
from switchfl.engine.timing import position, running_time

from .bookings import book, gap_for, restore, save, switch_place, unbook
from .costs import LATE_TICK, arrival_cost
from .journeys import abandon, idle, reroute
from .plan import FOREVER, MAX_GROUP, Plan, Status
from .running import moves_from, pass_node

_ITERATIONS_PER_TRAIN_IF_PUNCTUAL = 10
_MOST_TICKS_ALLOWED = 40
_MOST_WEIGHT = 100 * LATE_TICK
_DETOUR_CONSIDERED = 4


@kernel
def improve(plan: Plan, iterations: int) -> None:
    """Anneal the plan. A run that is shorter than the episode's first starts cooler."""
    trains = plan.world.train_count
    hottest = min(trains // 2, _MOST_TICKS_ALLOWED) * LATE_TICK
    for iteration in range(iterations):
        handle = _delayed_train(plan)
        if handle < 0 or (iteration >= _ITERATIONS_PER_TRAIN_IF_PUNCTUAL * trains and not _anyone_late(plan)):
            return
        size = _gather_group(plan, handle, 2 + random_below(plan.dice, MAX_GROUP - 1))
        allowance = hottest * (iterations - iteration) // max(plan.iterations, iterations)
        _replan_group(plan, size, random_below(plan.dice, allowance + 1))


@kernel
def _anyone_late(plan: Plan) -> bool:
    """Whether some train is planned to be late, and would be less so alone."""
    for handle in range(plan.world.train_count):
        train = plan.world.trains[handle]
        deadline = min(train.latest_arrival, plan.world.timetable.horizon)
        if _weight(plan, handle) and plan.journeys[handle].cost > arrival_cost(plan, train, deadline):
            return True
    return False


@kernel
def _delayed_train(plan: Plan) -> int:
    """A random train whose plan costs more than it would alone, the likelier the more it does."""
    total = 0
    for handle in range(plan.world.train_count):
        total += _weight(plan, handle)
    lot = random_below(plan.dice, total)
    for handle in range(plan.world.train_count):
        lot -= _weight(plan, handle)
        if lot < 0:
            return handle
    return -1


@kernel
def _weight(plan: Plan, handle: int) -> int:
    journey = plan.journeys[handle]
    return min(max(journey.cost - journey.least_cost, 0), _MOST_WEIGHT) if journey.active else 0


@kernel
def _gather_group(plan: Plan, handle: int, most: int) -> int:
    """Fill `plan.group` with the train, some in its way, and maybe some in theirs. Returns its size."""
    plan.group[0], size = handle, 1
    for _ in range(most):
        met = _list_obstacles(plan, plan.group[random_below(plan.dice, size)])
        for _ in range(min(met, MAX_GROUP)):
            other = plan.obstacles[random_below(plan.dice, met)]
            if other not in plan.group[:size]:
                plan.group[size] = other
                size += 1
            if size == most:
                return size
    return size


@kernel
def _list_obstacles(plan: Plan, handle: int) -> int:
    """Fill `plan.obstacles` with the trains met on a random short run that arrives sooner than planned."""
    world, journey = plan.world, plan.journeys[handle]
    train, nodes, arrival = world.trains[handle], world.track.nodes, world.timetable.horizon
    if journey.status == Status.COMPLETE:
        arrival = min(arrival, plan.steps[handle, journey.steps - 1].tick)
    node, stop, progress, tick, met = position(train), train.stop, 0, journey.due, 0
    moves = moves_from(world, train, node, stop)
    pause = random_below(plan.dice, max(arrival - tick - running_time(train, moves, 0), 0) + 1)
    pause_at = random_below(plan.dice, moves + 1) if train.node >= 0 else 0
    for move in range(plan.most_steps):
        if not 0 < moves < UNREACHABLE:
            break
        here, entered = nodes[node], tick + (pause if move == pause_at else 0)
        tick, progress, stop = pass_node(plan, train, node, entered, progress, stop)
        if here.switch >= 0:
            met = _note_visitors(plan, switch_place(plan, node), -1, entered, tick, met)
        node = here.ahead[_short_exit(plan, train, here, stop)]
        moves = moves_from(world, train, node, stop)
        if node >= 0 and (here.junction or move == 0):
            line = nodes[node].line
            leaves = min(tick + running_time(train, min(plan.stretches[line].cells, moves), 0), FOREVER)
            met = _note_visitors(plan, plan.stretches[line].place, line, entered, leaves, met)
    return met


@kernel
def _short_exit(plan: Plan, train: np.record, node: np.record, stop: int) -> int:
    """The nearer exit, or by chance one that is a little longer."""
    if node.exits < 2:
        return 0
    detour = moves_from(plan.world, train, node.ahead[1], stop) - moves_from(plan.world, train, node.ahead[0], stop)
    return 1 if detour + random_below(plan.dice, 2 * _DETOUR_CONSIDERED + 2) <= _DETOUR_CONSIDERED else 0


@kernel
def _note_visitors(plan: Plan, place: int, line: int, enter: int, leave: int, met: int) -> int:
    """Add to `plan.obstacles` the trains that a visit between two ticks would clash with."""
    for index in range(gap_for(plan, place, leave + 1, 0) - 1, -1, -1):
        other = plan.visits[place, index]
        if other.busy_until < enter or met == plan.most_steps:
            break
        keeps_order = line >= 0 and other.line == line and (other.enter < enter) == (other.leave < leave)
        if other.leave >= enter and not keeps_order:
            plan.obstacles[met] = other.train
            met += 1
    return met


@kernel
def _replan_group(plan: Plan, size: int, allowance: int) -> None:
    """Plan the group's trains one by one, and keep the result unless it costs over `allowance` more."""
    group, journeys, budget = plan.group, plan.journeys, allowance
    first = random_below(plan.dice, 2)  # half the time, the delayed train keeps the first turn
    for index in range(size - 1, first, -1):
        other = first + random_below(plan.dice, index + 1 - first)
        group[index], group[other] = group[other], group[index]
    for index in range(size):
        handle = group[index]
        budget += journeys[handle].cost - journeys[handle].least_cost
        save(plan, handle)
        unbook(plan, handle)
    for index in range(size):
        # Now and then a train is treated as if evicted, so that others wait for it and it tries other routes.
        journeys[group[index]].evictions = max(random_below(plan.dice, 8) - 4, 0)
        abandon(plan, group[index])
    for index in range(size):
        journey = journeys[group[index]]
        unbook(plan, group[index])
        most = journey.least_cost + budget
        if not (reroute(plan, group[index], most, FOREVER) or (journey.idle_cost <= most and idle(plan, group[index]))):
            journey.steps = 0
            _restore_group(plan, size)
            return
        budget -= journey.cost - journey.least_cost


@kernel
def _restore_group(plan: Plan, size: int) -> None:
    for index in range(size):
        handle = plan.group[index]
        unbook(plan, handle)
        restore(plan, handle)
    for index in range(size):
        book(plan, plan.group[index])
