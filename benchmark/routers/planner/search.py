"""Safe-interval search over the switch graph: the cheapest run of one train that delays no other."""

import heapq

import numpy as np

from switchfl.compiled import kernel
from switchfl.engine.rng import random_below
from switchfl.engine.state import UNREACHABLE
from switchfl.engine.timing import running_time

from .bookings import gap_for, position_of, switch_place
from .costs import LATE_TICK, arrival_cost, note_moves_after_stops, serving_cost, unhindered_run
from .plan import FOREVER, LABEL_BITS, SEEN_SIZE, Entrance, Plan, Status
from .running import moves_from, pass_node, run_to_signal, unstoppable_start
from .windows import after_breakdowns, claim_window, line_opens, switch_window

_MOVES_BITS = 14
_NOISE_PER_EVICTION = 6


@kernel
def find_route(plan: Plan, handle: int, latest_arrival: int, budget: int) -> bool:
    """Give a train that is not booked new steps to its target, if any keep to `latest_arrival` and `budget`."""
    journey, train = plan.journeys[handle], plan.world.trains[handle]
    plan.searches += 1
    plan.label_count = 0
    note_moves_after_stops(plan, train)
    if journey.entrance >= Entrance.AUTOMATIC:
        _first_label(plan, handle)
        plan.label_count = 1
    else:
        _enter(plan, train, -1, 0, train.start, journey.due, latest_arrival, 0, train.stop, 0)
    queue, queued = [0][:0], 0  # numba needs to see the type of a list
    while True:
        for number in range(queued, plan.label_count):
            label = plan.labels[number]
            arrival, at_stops = _outlook(plan, train, label)
            if arrival <= latest_arrival and arrival_cost(plan, train, arrival) + at_stops <= budget:
                # Lateness at stops ranks as so many ticks of a late arrival.
                arrival = min(arrival + at_stops // LATE_TICK, FOREVER)
                # Chance leads a train that keeps losing its plan to try other routes.
                arrival += random_below(plan.dice, _NOISE_PER_EVICTION * journey.evictions + 1)
                rank = arrival << _MOVES_BITS | min(label.moves, 2**_MOVES_BITS - 1)
                heapq.heappush(queue, rank << LABEL_BITS | number)
        if not queue:
            return False
        queued, number = plan.label_count, heapq.heappop(queue) & (2**LABEL_BITS - 1)
        if _expand(plan, handle, number, latest_arrival):
            _trace(plan, handle, number)
            return True


@kernel
def park(plan: Plan, handle: int) -> bool:
    """Give an unstoppable train steps that end at its next signal, if no later visitor needs that track."""
    label = _first_label(plan, handle)
    deadline = run_to_signal(plan, handle, label, write=False)[2]
    if deadline < FOREVER:
        return False
    moves = run_to_signal(plan, handle, label, write=True)[0]
    plan.journeys[handle].steps, plan.journeys[handle].status = moves + 1, Status.PARKED
    plan.steps[handle, moves + 1].tick = FOREVER
    return True


@kernel
def _first_label(plan: Plan, handle: int) -> np.record:
    label = plan.labels[0]
    unstoppable_start(plan, handle, label)
    if plan.world.track.nodes[label.node].switch >= 0:
        label.deadline = switch_window(plan, switch_place(plan, label.node), 0)[1]
    return label


@kernel
def _outlook(plan: Plan, train: np.record, label: np.record) -> tuple[int, int]:
    """The soonest arrival by way of a label, and the least cost at all of the train's stops."""
    if label.moves == 0:
        return label.tick, label.cost
    arrival, cost = unhindered_run(plan, train, label.ready, label.moves, label.progress, label.stop)
    return arrival, label.cost + cost


@kernel
def _expand(plan: Plan, handle: int, number: int, latest_arrival: int) -> bool:
    """Add the labels that follow this one at the next switch, or return True if it leads to the target."""
    label, train = plan.labels[number], plan.world.trains[handle]
    moves, ready, deadline, progress, stop, cost = run_to_signal(plan, handle, label, write=False)
    step = label.step + moves + 1
    if ready > deadline or step + 1 >= plan.most_steps:
        return False
    if moves == label.moves:
        return ready - 1 <= latest_arrival
    node = plan.line_nodes[plan.stretches[label.line].first_node + position_of(plan, label.node) + moves + 1]
    if _is_earliest_at_signal(plan, node, label.gap, deadline, stop, ready):
        latest = min(deadline, latest_arrival - running_time(train, label.moves - moves - 1, progress))
        _enter(plan, train, number, step, node, ready, latest, progress, stop, cost)
    return False


@kernel
def _is_earliest_at_signal(plan: Plan, node: int, gap: int, deadline: int, stop: int, ready: int) -> bool:
    # Two states that share a slot only cost the search some repeated work.
    seen = plan.seen[(node * 40503 + gap * 9973 + deadline * 613 + stop * 31) & (SEEN_SIZE - 1)]
    same = (seen.search, seen.node, seen.gap, seen.deadline, seen.stop) == (plan.searches, node, gap, deadline, stop)
    if same and seen.ready <= ready:
        return False
    seen.search, seen.node, seen.gap, seen.deadline, seen.stop = plan.searches, node, gap, deadline, stop
    seen.ready = ready
    return True


@kernel
def _enter(
    plan: Plan,
    train: np.record,
    parent: int,
    step: int,
    node: int,
    soonest: int,
    latest: int,
    progress: int,
    stop: int,
    cost: int,
) -> None:
    """Add a label for each way to enter `node` between two ticks: each gap of its switch, exit and gap of its line."""
    draft = plan.labels[-1]  # never given out, so it can hold what the new labels share
    draft.parent, draft.step, draft.node, draft.progress, draft.stop = parent, step, node, progress, stop
    draft.cost = cost
    if plan.world.track.nodes[node].switch < 0:
        draft.deadline = FOREVER
        _take_exits(plan, train, draft, soonest, latest)
        return
    place = switch_place(plan, node)
    for gap in range(gap_for(plan, place, soonest, 0), plan.visit_counts[place] + 1):
        opens, draft.deadline = switch_window(plan, place, gap)
        if opens > latest:
            return
        if max(opens, soonest) + train.cell_length // train.speed <= draft.deadline:
            _take_exits(plan, train, draft, max(opens, soonest), min(latest, draft.deadline - 1))


@kernel
def _take_exits(plan: Plan, train: np.record, draft: np.record, soonest: int, latest: int) -> None:
    world = plan.world
    node = world.track.nodes[draft.node]
    arrives = moves_from(world, train, draft.node, draft.stop) == 0
    if arrives and node.junction:
        draft.line, draft.moves, draft.unstoppable = -1, 0, False
        _add_label(plan, train, draft, soonest)
        return
    next_stop = pass_node(plan, train, draft.node, 0, 0, draft.stop)[2] if draft.stop >= 0 else -1
    for exit in range(node.exits):
        ahead = node.ahead[exit]
        draft.moves = 0 if arrives else moves_from(world, train, ahead, next_stop) + 1
        if draft.moves >= UNREACHABLE:
            continue
        draft.line = world.track.nodes[ahead].line if node.junction else node.line
        tick = soonest if ahead < 0 else after_breakdowns(plan, ahead, soonest)
        if node.junction or draft.parent < 0:
            draft.unstoppable = False
            _claim_line(plan, train, draft, tick, latest)
        elif tick <= latest:
            draft.gap, draft.unstoppable = plan.labels[draft.parent].gap, plan.labels[draft.parent].unstoppable
            _add_label(plan, train, draft, tick)


@kernel
def _claim_line(plan: Plan, train: np.record, draft: np.record, soonest: int, latest: int) -> None:
    place, position = plan.stretches[draft.line].place, position_of(plan, draft.node)
    for gap in range(gap_for(plan, place, soonest, 0), plan.visit_counts[place] + 1):
        opens, closes = claim_window(plan, place, gap)
        if opens > latest:
            return
        tick = line_opens(plan, draft.line, gap, position, max(opens, soonest))
        if tick <= min(latest, closes):
            draft.gap = gap
            _add_label(plan, train, draft, tick)


@kernel
def _add_label(plan: Plan, train: np.record, draft: np.record, tick: int) -> None:
    if plan.label_count + 1 < len(plan.labels):
        plan.labels[plan.label_count] = draft
        label = plan.labels[plan.label_count]
        label.tick = tick
        label.ready, label.progress, label.stop = pass_node(plan, train, draft.node, tick, draft.progress, draft.stop)
        label.cost += serving_cost(plan, draft.stop, label.stop, tick)
        plan.label_count += 1


@kernel
def _trace(plan: Plan, handle: int, number: int) -> None:
    """Write the steps that lead through a label to the target."""
    journey, steps = plan.journeys[handle], plan.steps[handle]
    journey.steps, journey.status = plan.labels[number].step + plan.labels[number].moves + 1, Status.COMPLETE
    while number >= 0:
        run_to_signal(plan, handle, plan.labels[number], write=True)
        number = plan.labels[number].parent
    steps[journey.steps].tick = steps[journey.steps - 1].tick + 1
