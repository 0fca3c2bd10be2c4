"""Where each train stands, what its plan can cost, and giving it a new one."""

import numpy as np

from switchfl.compiled import kernel
from switchfl.engine.rng import random_below
from switchfl.engine.state import TrainState, World
from switchfl.engine.timing import moves_left, position

from .bookings import book, has_room, position_of
from .costs import (
    arrival_cost,
    cancellation_penalty,
    note_moves_after_stops,
    planned_serving_cost,
    serving_cost,
    unhindered_run,
)
from .plan import FOREVER, Entrance, Plan, Status
from .running import leave_present_cell, run_to_signal, unstoppable_start
from .search import find_route, park

_SKETCH_MARGIN = 4


@kernel
def due_tick(world: World, train: np.record) -> int:
    """The first tick on which a train that is off the map can enter it."""
    return min(max(world.tick, train.earliest_departure, train.broken_until, 1) + 1, FOREVER)


@kernel
def departs_by_itself(world: World, train: np.record) -> bool:
    start = world.track.nodes[train.start]
    return start.switch < 0 and not (world.signalled_departures and start.next_switch >= 0)


@kernel
def take_stock(plan: Plan, handle: int) -> None:
    """Describe a train's journey from the present state, leaving its steps alone."""
    world, journey = plan.world, plan.journeys[handle]
    train = world.trains[handle]
    node = world.track.nodes[position(train)]
    # On a loop with no junction there is nothing to choose.
    journey.active = train.state != TrainState.DONE and not world.track.lines[node.line].circular
    if train.node >= 0:
        # Trains on the map rank before all that are still to come, and among themselves from the front.
        journey.entrance, journey.due, journey.claim = Entrance.PRESENT, world.tick, -2 - position_of(plan, train.node)
    else:
        journey.due = journey.claim = due_tick(world, train)
        journey.active &= journey.due <= plan.planned_until and max(node.ahead[0], node.ahead[1]) >= 0
        if departs_by_itself(world, train):
            journey.entrance = Entrance.AUTOMATIC
        else:
            journey.entrance = Entrance.ROUTED if node.junction else Entrance.SIGNALLED
    _bound_costs(plan, journey, train)


@kernel
def _bound_costs(plan: Plan, journey: np.record, train: np.record) -> None:
    world, moves = plan.world, moves_left(plan.world, train, position(train))
    # A train on the map is in others' way until it arrives, so it is routed even long past the horizon.
    give_up = 8 * world.timetable.horizon + 1000
    if journey.entrance < Entrance.AUTOMATIC:
        break_even = train.latest_arrival + cancellation_penalty(plan, train, moves)
        give_up = min(give_up, max(world.timetable.horizon + 1, break_even))
    note_moves_after_stops(plan, train)
    if train.node >= 0:
        ready, progress = leave_present_cell(world, train)
        arrival, at_stops = unhindered_run(plan, train, ready, moves, progress, train.stop)
    else:
        arrival, at_stops = unhindered_run(plan, train, journey.due, moves + 1, 0, train.stop)
    journey.soonest, journey.give_up = min(arrival, give_up), give_up
    journey.idle_cost = arrival_cost(plan, train, give_up) + serving_cost(plan, train.stop, -1, give_up)
    journey.least_cost = arrival_cost(plan, train, arrival) + at_stops if arrival < give_up else journey.idle_cost


@kernel
def commit(plan: Plan, handle: int) -> None:
    """Book a train's steps, and note their cost."""
    journey = plan.journeys[handle]
    journey.cost = journey.idle_cost
    if journey.status == Status.COMPLETE:
        journey.cost = arrival_cost(plan, plan.world.trains[handle], plan.steps[handle, journey.steps - 1].tick)
        journey.cost += planned_serving_cost(plan, handle)
    book(plan, handle)


@kernel
def abandon(plan: Plan, handle: int) -> None:
    """Drop the steps of a train that is not booked, and book the least that it will do in any case."""
    journey = plan.journeys[handle]
    journey.steps, journey.status = 0, Status.NONE
    if journey.active and journey.entrance >= Entrance.AUTOMATIC:
        label = plan.labels[0]
        unstoppable_start(plan, handle, label)
        moves, ready = run_to_signal(plan, handle, label, write=True)[:2]
        journey.steps, journey.status = moves + 1, Status.SKETCH
        # A train that keeps losing its plan is given more and more time to get out of the way.
        margin = random_below(plan.dice, _SKETCH_MARGIN * journey.evictions**2 + 1)
        plan.steps[handle, moves + 1].tick = min(ready + margin, FOREVER)
    commit(plan, handle)


@kernel
def reroute(plan: Plan, handle: int, budget: int, latest_arrival: int) -> bool:
    """Book the best route of a train that is not booked, if it keeps to both limits and beats idling."""
    journey, train = plan.journeys[handle], plan.world.trains[handle]
    budget = min(budget, journey.idle_cost - 1)
    if budget < journey.least_cost:
        return False
    latest_arrival = min(latest_arrival, _latest_affordable_arrival(plan, train, budget), journey.give_up - 1)
    if not (find_route(plan, handle, latest_arrival, budget) and has_room(plan, handle)):
        return False
    commit(plan, handle)
    return True


@kernel
def _latest_affordable_arrival(plan: Plan, train: np.record, budget: int) -> int:
    affordable, too_late = 0, FOREVER
    while too_late - affordable > 1:
        middle = (affordable + too_late) // 2
        if arrival_cost(plan, train, middle) <= budget:
            affordable = middle
        else:
            too_late = middle
    return affordable


@kernel
def idle(plan: Plan, handle: int) -> bool:
    """Keep a train that is not booked off the map, or else parked, if no booked train is in the way of that."""
    if plan.journeys[handle].entrance < Entrance.AUTOMATIC:
        abandon(plan, handle)
    elif park(plan, handle):
        commit(plan, handle)
    else:
        return False
    return True
