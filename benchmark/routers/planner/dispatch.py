"""Following the plan, one choice at a time."""

import numpy as np

from switchfl.compiled import kernel
from switchfl.engine.signalling import is_departure
from switchfl.engine.state import STOP, UNREACHABLE, TrainState, World
from switchfl.engine.timing import moves_left

from .bookings import survey_track
from .costs import read_score
from .improve import improve
from .journeys import departs_by_itself, due_tick
from .plan import FOREVER, Entrance, Plan, Status, step_limit
from .repair import needlessly_parked, rebuild
from .restarts import restart_if_jammed
from .running import leave_present_cell
from .turns import has_its_turn

_FIRST_RETRY_PAUSE = 4
_FEWEST_AFFECTED = 10
_MOST_AFFECTED_IF_ROLLING = 50
_RESTARTS_PER_REPAIR_ITERATION = 5


@kernel
def dispatch(world: World, mask: np.ndarray, plan: Plan) -> int:
    """Let the deciding train take its next step if that is planned for the next tick."""
    plan.world = world
    if plan.episode != world.episode:
        _begin(plan)
    elif plan.tick != world.tick:
        plan.upset |= not _follow_trains(plan)
        if world.tick >= (plan.repair_tick if plan.upset else plan.retry_tick):
            _recover(plan)
    plan.episode, plan.tick = world.episode, world.tick
    journey, train = plan.journeys[world.train], world.trains[world.train]
    any_exit = 0 if mask[0] else 1
    if not journey.active:
        return any_exit if world.track.lines[world.track.nodes[world.entry].line].circular else STOP
    number = journey.reached + 1
    if number >= journey.steps or plan.steps[world.train, number].tick > world.tick + 1:
        return STOP
    if plan.upset and not has_its_turn(plan, world.train, number):
        return STOP
    if is_departure(world, train) or number + 1 == journey.steps:
        return any_exit
    exit = 0 if world.track.nodes[world.entry].ahead[0] == plan.steps[world.train, number + 1].node else 1
    return exit if mask[exit] else STOP


@kernel
def _begin(plan: Plan) -> None:
    world = plan.world
    longest = 0
    for line in world.track.lines:
        longest = max(longest, line.length)
    for handle in range(world.train_count):
        plan.journeys[handle].steps, plan.journeys[handle].status = 0, Status.NONE
        moves = moves_left(world, world.trains[handle], world.trains[handle].start)
        longest = max(longest, moves if moves < UNREACHABLE else 0)
    if longest + 3 > plan.steps.shape[1]:
        raise ValueError("this scenario's routes are longer than the planner has room for; play it on its own")
    plan.most_steps = min(step_limit(world, world.track.resource_count), plan.steps.shape[1])
    plan.dice.state, plan.rebuilds, plan.retry_pause = world.dice.state, 0, 0
    plan.rolling = _can_roll(world)
    read_score(plan)
    survey_track(plan)
    _rebuild_ahead(plan)
    improve(plan, plan.iterations)
    restart_if_jammed(plan, _RESTARTS_PER_REPAIR_ITERATION * plan.repair_iterations)
    _schedule_retry(plan)


@kernel
def _can_roll(world: World) -> bool:
    """Trains with stops must run when their timetable says, so planning them long before gains little.

    A train that departs by itself cannot be made to wait for its turn, and needs a plan that is always exact.
    """
    for handle in range(world.train_count):
        if departs_by_itself(world, world.trains[handle]):
            return False
    return len(world.timetable.stops) > 0


@kernel
def _rebuild_ahead(plan: Plan) -> None:
    world = plan.world
    plan.planned_until = min(world.tick + plan.planned_ahead + 1 if plan.rolling else FOREVER, world.timetable.horizon)
    rebuild(plan)
    plan.upset, plan.repair_tick = False, world.tick + (plan.renewal_pause if plan.rolling else 0)


@kernel
def _recover(plan: Plan) -> None:
    before, affected = plan.journeys.copy(), 0
    _rebuild_ahead(plan)
    for handle in range(plan.world.train_count):
        journey, old = plan.journeys[handle], before[handle]
        affected += journey.active and journey.cost > (old.cost if old.active else journey.least_cost)
    affected = min(affected, _MOST_AFFECTED_IF_ROLLING) if plan.rolling else affected
    improve(plan, plan.repair_iterations * max(affected, _FEWEST_AFFECTED))
    restart_if_jammed(plan, _RESTARTS_PER_REPAIR_ITERATION * plan.repair_iterations)
    plan.rebuilds += 1
    _schedule_retry(plan)


@kernel
def _schedule_retry(plan: Plan) -> None:
    """Parked trains get further chances, ever more rarely, as they may well be deadlocked."""
    plan.retry_pause = min(max(2 * plan.retry_pause, _FIRST_RETRY_PAUSE), FOREVER) if needlessly_parked(plan) else 0
    plan.retry_tick = plan.world.tick + plan.retry_pause if plan.retry_pause else FOREVER
    if plan.rolling:
        plan.retry_tick = min(plan.retry_tick, plan.repair_tick)


@kernel
def _follow_trains(plan: Plan) -> bool:
    """Note the step that each train has reached, and say whether all can still keep to the plan."""
    world, on_time = plan.world, True
    for handle in range(world.train_count):
        journey, train, steps = plan.journeys[handle], world.trains[handle], plan.steps[handle]
        if train.state == TrainState.DONE or journey.steps == 0:
            continue
        if train.node < 0:
            on_time &= due_tick(world, train) <= steps[0].tick
            continue
        if journey.reached < 0 and journey.entrance == Entrance.AUTOMATIC:
            on_time &= steps[0].tick <= world.tick  # or it has come out of turn
        journey.reached = max(journey.reached, 0)
        while journey.reached + 1 < journey.steps and steps[journey.reached].node != train.node:
            journey.reached += 1
        on_time &= leave_present_cell(world, train)[0] <= steps[journey.reached + 1].tick
    return on_time
