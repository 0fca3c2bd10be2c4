"""The signalling rules as time windows: when a train may use a gap between other trains' visits.

A switch must be empty for a tick between two trains. On a line, trains that run the same way keep
the order of their claims, nose to tail if need be, and the others wait until they are out of the way.
"""

import numpy as np

from switchfl.compiled import kernel
from switchfl.engine.signalling import broken_on_line

from .bookings import gap_for, list_visits, tick_at
from .plan import FOREVER, Entrance, Plan


@kernel
def switch_window(plan: Plan, place: int, gap: int) -> tuple[int, int]:
    """The first tick on which a train may enter the switch, and the last on which it may leave."""
    opens = plan.visits[place, gap - 1].busy_until + 1 if gap > 0 else 0
    return opens, plan.visits[place, gap].enter - 1 if gap < plan.visit_counts[place] else FOREVER


@kernel
def claim_window(plan: Plan, place: int, gap: int) -> tuple[int, int]:
    """The first and last tick on which a train may claim this gap of a line."""
    opens = plan.visits[place, gap - 1].claim + 1 if gap > 0 else 0
    return opens, plan.visits[place, gap].claim - 1 if gap < plan.visit_counts[place] else FOREVER


@kernel
def after_breakdowns(plan: Plan, ahead: int, tick: int) -> int:
    """The first tick, from `tick` on, at which no broken-down train closes the exit that leads to `ahead`."""
    world = plan.world
    broken_until = world.reservations[world.track.nodes[ahead].line].broken_until
    return broken_until + 1 if broken_until >= tick and broken_on_line(world, ahead) else tick


@kernel
def _last_oncoming_position(plan: Plan, line: int, position: int) -> int:
    """An oncoming train keeps a train from coming onto `line` at `position` until it has left this position."""
    cells = plan.stretches[line].cells
    return cells if position < 0 or plan.world.track.lines[line].reverse == line else cells - 1 - position


@kernel
def line_opens(plan: Plan, line: int, gap: int, position: int, tick: int) -> int:
    """The first tick, from `tick` on, at which earlier visitors let a train onto the line at `position`."""
    reverse, oncoming_until = plan.world.track.lines[line].reverse, _last_oncoming_position(plan, line, position)
    for index in range(gap - 1, -1, -1):
        other = plan.visits[plan.stretches[line].place, index]
        if other.busy_until < tick:
            break
        if other.line == reverse and other.first <= oncoming_until:
            tick = max(tick, tick_at(plan, other, min(oncoming_until, other.last) + 1) + 1)
        elif other.line == line and other.first <= position <= other.last:
            tick = max(tick, tick_at(plan, other, position + 1) + 1)
        if other.through:
            break
    return min(tick, FOREVER)


@kernel
def find_earliest_entries(plan: Plan, line: int, gap: int, first: int, last: int, tick: int) -> None:
    """Fill `plan.earliest_entry` for these positions, as the trains ahead allow from `tick` on."""
    earliest = plan.earliest_entry
    for position in range(first, last + 1):
        earliest[position + 1] = 0
    for index in range(gap - 1, -1, -1):
        other = plan.visits[plan.stretches[line].place, index]
        if other.busy_until <= tick:
            break
        if other.line == line:
            for position in range(max(first, other.first), min(last, other.last) + 1):
                earliest[position + 1] = max(earliest[position + 1], tick_at(plan, other, position + 1))
        if other.through:
            break


@kernel
def find_latest_exits(plan: Plan, line: int, gap: int, first: int, last: int, unstoppable: bool) -> None:
    """Fill `plan.latest_exit` for these positions, so that no later visitor is delayed."""
    latest, place, reverse = plan.latest_exit, plan.stretches[line].place, plan.world.track.lines[line].reverse
    for position in range(first, last + 1):
        latest[position + 1] = FOREVER
    for index in range(gap, plan.visit_counts[place]):
        other = plan.visits[place, index]
        if other.claim > latest[last + 1]:
            break
        would_cut_in = other.entrance == Entrance.AUTOMATIC and other.line == line and not unstoppable
        if would_cut_in and first <= other.first <= last:
            latest[other.first + 1] = min(latest[other.first + 1], other.claim - 1)
        if not other.sketch:
            _make_way(plan, other, line, reverse, first, last)
        if other.through:
            break


@kernel
def _make_way(plan: Plan, other: np.record, line: int, reverse: int, first: int, last: int) -> None:
    latest, departs = plan.latest_exit, Entrance.SIGNALLED <= other.entrance <= Entrance.AUTOMATIC
    if other.line == reverse and other.entrance != Entrance.PRESENT:
        oncoming_until = min(last, _last_oncoming_position(plan, reverse, other.first if departs else -1))
        if first <= oncoming_until:
            latest[oncoming_until + 1] = min(latest[oncoming_until + 1], _tick_before(other.enter))
    if other.line == line:
        for position in range(max(first, other.first), min(last, other.last) + 1):
            latest[position + 1] = min(latest[position + 1], tick_at(plan, other, position))
        if departs and first <= other.first <= last:
            latest[other.first + 1] = min(latest[other.first + 1], _tick_before(other.enter))


@kernel
def _tick_before(tick: int) -> int:
    return tick - 1 if tick < FOREVER else FOREVER


@kernel
def fits(plan: Plan, handle: int) -> bool:
    """Whether the steps of a train that is not booked keep to the windows that the booked trains leave."""
    for number in range(list_visits(plan, handle)):
        visit = plan.itinerary[number]
        gap = gap_for(plan, visit.place, visit.claim, handle)
        if visit.line >= 0:
            if not _fits_line(plan, visit, gap):
                return False
        else:
            opens, closes = switch_window(plan, visit.place, gap)
            if visit.enter < opens or visit.leave > closes:
                return False
    return True


@kernel
def _fits_line(plan: Plan, visit: np.record, gap: int) -> bool:
    unstoppable = visit.entrance >= Entrance.AUTOMATIC
    opens, closes = claim_window(plan, visit.place, gap)
    if not (unstoppable or opens <= visit.claim <= closes):
        return False
    position = -1 if visit.entrance == Entrance.ROUTED else visit.first
    if visit.entrance != Entrance.PRESENT and line_opens(plan, visit.line, gap, position, visit.enter) > visit.enter:
        return False
    find_earliest_entries(plan, visit.line, gap, visit.first, visit.last, visit.enter)
    find_latest_exits(plan, visit.line, gap, visit.first, visit.last, unstoppable)
    for position in range(visit.first, visit.last + 1):
        too_early = tick_at(plan, visit, position) < plan.earliest_entry[position + 1]
        if too_early or tick_at(plan, visit, position + 1) > plan.latest_exit[position + 1]:
            return False
    return True
