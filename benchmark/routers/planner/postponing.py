"""Passing a delay on through the plan, with the order of trains kept at every cell and line.

A plan's order has no circle of trains that wait for each other, so no delay can turn it into a deadlock.
"""

import numpy as np

from switchfl.compiled import kernel, records
from switchfl.engine.state import TrainState

from .bookings import copy_steps
from .plan import FOREVER, Entrance, Plan, Status
from .running import leave_present_cell, pass_node
from .windows import after_breakdowns

_RUN = records(step=np.int64, ready=np.int64, progress=np.int64, stop=np.int64)
"""A train's next step, the first tick on which it can take it, and its progress and next stop then."""


@kernel
def planned_order(plan: Plan) -> np.ndarray:
    """The train of each step that is still to come, in the order of the plan. Drops all other steps."""
    nodes, total = plan.world.track.nodes, 0
    for handle in range(plan.world.train_count):
        total += plan.journeys[handle].steps + 1
    handles, ranks, count = np.empty(total, np.int64), np.empty(total, np.int64), 0
    for handle in range(plan.world.train_count):
        journey, steps, train = plan.journeys[handle], plan.steps[handle], plan.world.trains[handle]
        if journey.status != Status.COMPLETE or train.state == TrainState.DONE:
            journey.steps, journey.status, journey.reached = 0, Status.NONE, 0 if train.node >= 0 else -1
            continue
        claim = journey.claim if journey.entrance >= Entrance.AUTOMATIC else steps[0].tick
        for number in range(journey.steps + 1):
            if number > journey.reached:
                # Of two trains that move nose to tail, the one that claimed the line first goes first.
                handles[count], ranks[count] = handle, steps[number].tick * 4 * FOREVER + claim
                count += 1
            if 0 < number < journey.steps and nodes[steps[number].node].junction:
                claim = steps[number].tick
        if train.node >= 0:
            journey.steps -= journey.reached
            copy_steps(steps[journey.reached :], steps, journey.steps)
            journey.reached, steps[0].tick = 0, plan.world.tick
    return handles[np.argsort(ranks[:count])]


@kernel
def postpone(plan: Plan, order: np.ndarray) -> None:
    """Delay each step until the train can take it and those planned before it are out of its way."""
    world, nodes = plan.world, plan.world.track.nodes
    freed, runs = np.zeros(world.track.resource_count, np.int64), np.zeros(world.train_count, _RUN)
    released, claimed = np.zeros(len(world.track.lines), np.int64), np.zeros(len(world.track.lines), np.int64)
    for handle in range(world.train_count):
        train, run = world.trains[handle], runs[handle]
        run.step, run.stop = train.node >= 0, train.stop
        run.ready, run.progress = (
            leave_present_cell(world, train) if train.node >= 0 else (plan.journeys[handle].due, 0)
        )
    for handle in order:
        run, steps = runs[handle], plan.steps[handle]
        step, vanishes = steps[run.step], run.step == plan.journeys[handle].steps
        if vanishes:
            step.tick = min(steps[run.step - 1].tick + 1, FOREVER)
        else:
            step.tick = min(_soonest_entry(plan, handle, run, freed, released, claimed), FOREVER)
            run.ready, run.progress, run.stop = pass_node(
                plan, world.trains[handle], step.node, step.tick, run.progress, run.stop
            )
        if run.step > 0:
            left = steps[run.step - 1]
            freed[nodes[left.node].resource] = step.tick
            if left.line >= 0 and (vanishes or nodes[step.node].junction):
                released[left.line] = max(released[left.line], step.tick)
        run.step += 1


@kernel
def _soonest_entry(
    plan: Plan, handle: int, run: np.record, freed: np.ndarray, released: np.ndarray, claimed: np.ndarray
) -> int:
    """The tick of a train's next step, given when each resource was last freed, and line released and claimed."""
    journey, step = plan.journeys[handle], plan.steps[handle, run.step]
    node, departs = plan.world.track.nodes[step.node], run.step == 0
    automatic, needs_headway = departs and journey.entrance == Entrance.AUTOMATIC, departs or node.switch >= 0
    # A rolling plan is postponed so often that it would fill with slack, if no step could move forward again.
    tick = max(0 if plan.rolling else step.tick, run.ready, freed[node.resource] + needs_headway)
    if needs_headway and not automatic and run.step + 1 < journey.steps:
        tick = after_breakdowns(plan, plan.steps[handle, run.step + 1].node, tick)
    if step.line >= 0 and (node.junction or departs):
        place = plan.stretches[step.line].place
        tick = max(tick, released[plan.world.track.lines[step.line].reverse] + 1)
        if not automatic:
            tick = max(tick, claimed[place] + 1)
        claimed[place] = journey.claim if automatic else tick
    return tick
