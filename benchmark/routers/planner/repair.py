"""Bringing the plan in line with the present state: first in the planned order, then by replanning."""

import numpy as np

from switchfl.compiled import kernel

from .bookings import gap_for, list_visits, restore, save, unbook
from .journeys import abandon, commit, idle, reroute, take_stock
from .plan import FOREVER, Entrance, Plan, Status
from .postponing import planned_order, postpone
from .windows import fits

_ATTEMPTS = 30
_MOST_EVICTIONS = 6


@kernel
def rebuild(plan: Plan) -> None:
    """Make a plan that starts from the present state, and keeps as much of the old one as it can."""
    count, parked = plan.world.train_count, needlessly_parked(plan)
    order = planned_order(plan)
    for handle in range(count):
        take_stock(plan, handle)
    postpone(plan, order)
    for handle in range(count):
        save(plan, handle)
    by_claim = claim_order(plan)
    # First insist on a route for every train, then on doing no worse than before, and at last take what comes.
    for attempt in range(_ATTEMPTS):
        book_what_fits(plan, by_claim)
        may_park = 0 if attempt < _ATTEMPTS // 2 else parked if attempt + 1 < _ATTEMPTS else count
        if route_sketches(plan, by_claim, may_park):
            break
    route_the_rest(plan, by_claim)


@kernel
def claim_order(plan: Plan) -> np.ndarray:
    count = plan.world.train_count
    ranks = np.empty(count, np.int64)
    for handle in range(count):
        ranks[handle] = plan.journeys[handle].claim * count + handle
    return np.argsort(ranks)


@kernel
def route_the_rest(plan: Plan, order: np.ndarray) -> None:
    """Route the trains that can be held off the map, where there is room for them."""
    held = [(np.int64(0), np.int64(0))][:0]  # numba needs to see the type of a list
    for handle in order:
        journey, train = plan.journeys[handle], plan.world.trains[handle]
        if not (journey.active and journey.status == Status.NONE):
            continue
        itinerary = (np.int64(train.start), np.int64(train.route_table))
        if itinerary in held or not reroute(plan, handle, journey.idle_cost, _latest_tolerated(plan, handle)):
            abandon(plan, handle)
            if plan.rolling and journey.least_cost < journey.idle_cost:
                # It is held until the next renewal, and so are the later trains with the same itinerary.
                journey.active = False
                if itinerary not in held:
                    held.append(itinerary)


@kernel
def _latest_tolerated(plan: Plan, handle: int) -> int:
    """While trains break down, a rolling plan lets no train depart into a long queue, as queues spread delays."""
    world, journey = plan.world, plan.journeys[handle]
    may_hold = plan.rolling and world.broken_until > world.tick and journey.entrance < Entrance.AUTOMATIC
    return journey.soonest + plan.tolerated_delay if may_hold else FOREVER


@kernel
def needlessly_parked(plan: Plan) -> int:
    """How many trains are planned to stay at a signal for ever, though they have a way to their target."""
    count = 0
    for handle in range(plan.world.train_count):
        journey = plan.journeys[handle]
        count += journey.status == Status.PARKED and journey.least_cost < journey.idle_cost
    return count


@kernel
def book_what_fits(plan: Plan, by_claim: np.ndarray) -> None:
    """Book the saved plans, but for those that an automatic departure has upset."""
    plan.visit_counts[:] = 0
    for handle in by_claim:
        plan.journeys[handle].evictions = 0
        abandon(plan, handle)
    for handle in by_claim:
        saved = plan.saved_journeys[handle]
        if saved.active and saved.status == Status.COMPLETE and plan.saved_steps[handle, saved.steps].tick < FOREVER:
            if plan.saved_steps[handle, saved.steps - 1].tick > _latest_tolerated(plan, handle):
                continue
            unbook(plan, handle)
            restore(plan, handle)
            if fits(plan, handle):
                commit(plan, handle)
            else:
                abandon(plan, handle)


@kernel
def route_sketches(plan: Plan, by_claim: np.ndarray, may_park: int) -> bool:
    """Route every unstoppable train, at others' expense if need be. Gives up if over `may_park` find no route."""
    index = 0
    while index < len(by_claim):
        handle = by_claim[index]
        journey = plan.journeys[handle]
        index += 1
        if journey.status != Status.SKETCH:
            continue
        unbook(plan, handle)
        while not (journey.evictions < _MOST_EVICTIONS and reroute(plan, handle, journey.idle_cost, FOREVER)):
            hopeful = journey.least_cost < journey.idle_cost
            if hopeful and journey.evictions >= _MOST_EVICTIONS and may_park == 0:
                return False
            if not _evict_next_visitor(plan, handle):
                idle(plan, handle)
                may_park -= hopeful
                break
            index = 0
        if may_park < 0:
            return False
    return True


@kernel
def _evict_next_visitor(plan: Plan, handle: int) -> bool:
    """Take the plan from the first train that needs the track on which this one is bound to stand."""
    abandon(plan, handle)  # only to have the steps of its sketch
    unbook(plan, handle)
    victim, soonest = -1, 2 * FOREVER
    for number in range(list_visits(plan, handle)):
        own = plan.itinerary[number]
        for index in range(gap_for(plan, own.place, own.claim, handle), plan.visit_counts[own.place]):
            other = plan.visits[own.place, index]
            if plan.journeys[other.train].status >= Status.PARKED and other.claim < soonest:
                victim, soonest = other.train, other.claim
    if victim >= 0:
        unbook(plan, victim)
        plan.journeys[victim].evictions += 1
        abandon(plan, victim)
    return victim >= 0
