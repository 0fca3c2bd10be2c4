"""Keeping to the planned order of trains when its times no longer hold.

The order cannot deadlock, so a plan that a delay has upset stays safe to follow until its next repair.
"""

from switchfl.compiled import kernel
from switchfl.engine.state import TrainState

from .bookings import gap_for, position_of, switch_place
from .plan import Entrance, Plan


@kernel
def has_its_turn(plan: Plan, handle: int, number: int) -> bool:
    """Whether all have gone first that are planned before a train's step `number`, at its switch and on its line."""
    step = plan.steps[handle, number]
    node = plan.world.track.nodes[step.node]
    if node.switch >= 0:
        place = switch_place(plan, step.node)
        gap = gap_for(plan, place, step.tick, handle)
        if gap > 0 and not _has_taken(plan, plan.visits[place, gap - 1].train, plan.visits[place, gap - 1].origin):
            return False
    if step.line < 0 or not (node.junction or number == 0):
        return True
    place, position = plan.stretches[step.line].place, position_of(plan, step.node)
    for index in range(gap_for(plan, place, step.tick, handle) - 1, -1, -1):
        other = plan.visits[place, index]
        awaited = -1 if other.entrance == Entrance.ROUTED else other.first
        if other.line == step.line and other.first <= position <= other.last:
            awaited = position + 1  # a departing train must not cut in ahead of it
        if not _has_taken(plan, other.train, other.origin + awaited):
            return False
        if other.through:
            break
    return True


@kernel
def _has_taken(plan: Plan, handle: int, number: int) -> bool:
    return plan.journeys[handle].reached >= number or plan.world.trains[handle].state == TrainState.DONE
