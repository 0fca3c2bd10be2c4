"""Planning most trains anew, to get out of a jam that automatic departures have caused or will cause.

Neighbourhood search moves a few trains at a time, and cannot untangle a dozen that wait for each other.
"""

import numpy as np

from switchfl.compiled import kernel
from switchfl.engine.rng import random_below

from .bookings import book, copy_steps, save
from .costs import LATE_TICK
from .improve import improve
from .plan import Entrance, Plan, Status
from .repair import book_what_fits, claim_order, needlessly_parked, route_sketches, route_the_rest

_ITERATIONS_PER_RESTART = 10
_MOST_PERCENT_KEPT = 50


@kernel
def restart_if_jammed(plan: Plan, restarts: int) -> None:
    """Keep the best of the present plan and up to `restarts` new ones."""
    if plan.world.signalled_departures or not _is_jammed(plan):
        return
    best_journeys, best_steps = np.empty_like(plan.journeys), np.empty_like(plan.steps)
    least_cost = _cost(plan)
    _copy_plans(plan, plan.journeys, plan.steps, best_journeys, best_steps)
    for restart in range(restarts):
        shuffled = restart % 2 == 0
        cost = _cost(plan) if _replan(plan, shuffled) else least_cost
        if cost < least_cost:
            least_cost = cost
            _copy_plans(plan, plan.journeys, plan.steps, best_journeys, best_steps)
            if not _is_jammed(plan):
                return
        else:
            _copy_plans(plan, best_journeys, best_steps, plan.journeys, plan.steps)
            plan.visit_counts[:] = 0
            for handle in range(plan.world.train_count):
                book(plan, handle)


@kernel
def _is_jammed(plan: Plan) -> bool:
    """Whether the plan fails to deliver a train that could arrive if it were alone."""
    horizon = plan.world.timetable.horizon
    for handle in range(plan.world.train_count):
        journey = plan.journeys[handle]
        undelivered = journey.status != Status.COMPLETE or plan.steps[handle, journey.steps - 1].tick > horizon
        if journey.active and undelivered and journey.cost > journey.least_cost:
            return True
    return False


@kernel
def _lost_turns(plan: Plan) -> int:
    """How many trains wait for their start until another will take it out of turn.

    The plan lets trains depart in the order in which they are due, but the lowest handle that is ready goes first.
    """
    world, count = plan.world, 0
    for handle in range(world.train_count):
        entry = plan.steps[handle, 0].tick
        if not (_departs_by_itself(plan, handle) and plan.journeys[handle].due < entry < world.timetable.horizon):
            continue
        for other in range(handle):
            same_start = world.trains[other].next_resource == world.trains[handle].next_resource
            is_ready = plan.journeys[other].due <= entry < plan.steps[other, 0].tick
            if same_start and is_ready and _departs_by_itself(plan, other):
                count += 1
                break
    return count


@kernel
def _departs_by_itself(plan: Plan, handle: int) -> bool:
    return plan.journeys[handle].active and plan.journeys[handle].entrance == Entrance.AUTOMATIC


@kernel
def _cost(plan: Plan) -> int:
    """A lost turn upsets the plan when there may be no room left to repair it, so it counts as a horizon's delay."""
    cost = _lost_turns(plan) * plan.world.timetable.horizon * LATE_TICK
    for handle in range(plan.world.train_count):
        cost += plan.journeys[handle].cost if plan.journeys[handle].active else 0
    return cost


@kernel
def _replan(plan: Plan, shuffled: bool) -> bool:
    """Keep the routes of a few trains, and route the others. False means that more would be parked than now."""
    order, parked, percent_kept = (
        claim_order(plan),
        needlessly_parked(plan),
        random_below(plan.dice, _MOST_PERCENT_KEPT),
    )
    for handle in order:
        save(plan, handle)
        if random_below(plan.dice, 100) >= percent_kept:
            plan.saved_journeys[handle].status = Status.NONE
    book_what_fits(plan, order)
    for index in range(len(order) - 1 if shuffled else 0, 0, -1):
        other = random_below(plan.dice, index + 1)
        order[index], order[other] = order[other], order[index]
    if not route_sketches(plan, order, parked):
        return False
    route_the_rest(plan, order)
    improve(plan, _ITERATIONS_PER_RESTART)
    return True


@kernel
def _copy_plans(
    plan: Plan, journeys: np.ndarray, steps: np.ndarray, into_journeys: np.ndarray, into_steps: np.ndarray
) -> None:
    for handle in range(plan.world.train_count):
        into_journeys[handle] = journeys[handle]
        copy_steps(steps[handle], into_steps[handle], journeys[handle].steps)
