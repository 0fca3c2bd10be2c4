"""The ordered visits of each switch and line."""

import numpy as np

from switchfl.compiled import kernel

from .plan import Entrance, Plan, Status, visit_limit


@kernel
def survey_track(plan: Plan) -> None:
    """Number the cells of each line."""
    nodes, lines, listed = plan.world.track.nodes, plan.world.track.lines, 0
    for number in range(len(lines)):
        line, stretch = lines[number], plan.stretches[number]
        stretch.place, stretch.first_node = min(number, line.reverse), listed
        stretch.cells = line.length - nodes[line.last].junction
        node, plain_run = line.first, 0
        for position in range(line.length):
            plan.line_nodes[listed + position], plan.cells[node].position = node, position
            node = nodes[node].ahead[0]
        for position in range(line.length - 1, -1, -1):
            node = plan.line_nodes[listed + position]
            plain_run = 0 if nodes[node].switch >= 0 else plain_run + 1
            plan.cells[node].plain_run = plain_run
        listed += line.length


@kernel
def switch_place(plan: Plan, node: int) -> int:
    return len(plan.world.track.lines) + plan.world.track.nodes[node].switch


@kernel
def position_of(plan: Plan, node: int) -> int:
    """The position of a train on `node`, on the line that it holds there."""
    return -1 if plan.world.track.nodes[node].junction else plan.cells[node].position


@kernel
def signal_after(plan: Plan, line: int, position: int) -> int:
    """The position of the first switch beyond `position`, or just past the end of a line that has none."""
    stretch = plan.stretches[line]
    if position + 1 >= stretch.cells:
        return position + 1
    return position + 1 + plan.cells[plan.line_nodes[stretch.first_node + position + 1]].plain_run


@kernel
def gap_for(plan: Plan, place: int, claim: int, handle: int) -> int:
    """How many of the place's visits come before this claim. Equal claims go by handle, as departures do."""
    low, high = 0, plan.visit_counts[place]
    while low < high:
        middle = (low + high) // 2
        visit = plan.visits[place, middle]
        if visit.claim < claim or (visit.claim == claim and visit.train < handle):
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def tick_at(plan: Plan, visit: np.record, position: int) -> int:
    """When the visiting train enters a position, which is when it leaves the one before."""
    return plan.steps[visit.train, visit.origin + position].tick


@kernel
def copy_steps(source: np.ndarray, destination: np.ndarray, count: int) -> None:
    """Copy `count` steps, and the tick that closes them."""
    for number in range(count + 1):
        destination[number] = source[number]


@kernel
def save(plan: Plan, handle: int) -> None:
    plan.saved_journeys[handle] = plan.journeys[handle]
    copy_steps(plan.steps[handle], plan.saved_steps[handle], plan.journeys[handle].steps)


@kernel
def restore(plan: Plan, handle: int) -> None:
    """Give a train that is not booked the plan that it had when last saved."""
    plan.journeys[handle] = plan.saved_journeys[handle]
    copy_steps(plan.saved_steps[handle], plan.steps[handle], plan.journeys[handle].steps)


@kernel
def list_visits(plan: Plan, handle: int) -> int:
    """Put a train's visits in `plan.itinerary`, and count them."""
    nodes, journey, steps = plan.world.track.nodes, plan.journeys[handle], plan.steps[handle]
    count = number = 0
    while number < journey.steps:
        step = steps[number]
        node, position = nodes[step.node], position_of(plan, step.node)
        if node.switch >= 0:
            visit = plan.itinerary[count]
            visit.place, visit.line, visit.train = switch_place(plan, step.node), -1, handle
            visit.claim, visit.enter, visit.leave = step.tick, step.tick, steps[number + 1].tick
            visit.origin = number
            count += 1
        if step.line < 0:
            break
        if (node.junction or number == 0) and plan.stretches[step.line].cells > 0:
            _describe_line_visit(plan, plan.itinerary[count], handle, number)
            count += 1
        number += signal_after(plan, step.line, position) - position
    return count


@kernel
def _describe_line_visit(plan: Plan, visit: np.record, handle: int, number: int) -> None:
    journey, step = plan.journeys[handle], plan.steps[handle, number]
    stretch, position = plan.stretches[step.line], position_of(plan, step.node)
    visit.place, visit.line, visit.train, visit.origin = stretch.place, step.line, handle, number - position
    visit.first, visit.last = max(position, 0), min(stretch.cells, journey.steps - visit.origin) - 1
    visit.entrance = journey.entrance if number == 0 else Entrance.ROUTED.value
    visit.claim = journey.claim if visit.entrance >= Entrance.AUTOMATIC else step.tick
    visit.enter, visit.leave = step.tick, tick_at(plan, visit, visit.last + 1)
    visit.sketch = journey.status == Status.SKETCH
    visit.through = visit.entrance == Entrance.ROUTED and visit.last == stretch.cells - 1


@kernel
def has_room(plan: Plan, handle: int) -> bool:
    """Whether the places can hold a train's visits, and still one more of every train."""
    count, room, trains = list_visits(plan, handle), True, plan.world.train_count
    for number in range(count):
        plan.visit_counts[plan.itinerary[number].place] += 1
    for number in range(count):
        room &= plan.visit_counts[plan.itinerary[number].place] + trains <= visit_limit(trains)
        plan.visit_counts[plan.itinerary[number].place] -= 1
    return room


@kernel
def book(plan: Plan, handle: int) -> None:
    for number in range(list_visits(plan, handle)):
        visit = plan.itinerary[number]
        visits, gap = plan.visits[visit.place], gap_for(plan, visit.place, visit.claim, handle)
        for index in range(plan.visit_counts[visit.place], gap, -1):
            visits[index] = visits[index - 1]
        visits[gap] = visit
        plan.visit_counts[visit.place] += 1
        _update_busy_until(plan, visit.place, gap)


@kernel
def unbook(plan: Plan, handle: int) -> None:
    """Take a train's visits out of their places. Its steps stay as they are."""
    for number in range(list_visits(plan, handle)):
        visit = plan.itinerary[number]
        visits, gap = plan.visits[visit.place], gap_for(plan, visit.place, visit.claim, handle)
        plan.visit_counts[visit.place] -= 1
        for index in range(gap, plan.visit_counts[visit.place]):
            visits[index] = visits[index + 1]
        _update_busy_until(plan, visit.place, gap)


@kernel
def _update_busy_until(plan: Plan, place: int, changed: int) -> None:
    visits = plan.visits[place]
    busy_until = visits[changed - 1].busy_until if changed else 0
    for index in range(changed, plan.visit_counts[place]):
        busy_until = max(busy_until, visits[index].leave)
        if index > changed and visits[index].busy_until == busy_until:
            return
        visits[index].busy_until = busy_until
