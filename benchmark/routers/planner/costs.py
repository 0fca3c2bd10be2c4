"""What a plan costs: the score's penalties in whole numbers, with delivery first."""

import numpy as np

from switchfl.compiled import kernel
from switchfl.engine.state import UNREACHABLE
from switchfl.engine.timing import route_table_after, running_time, stop_after

from .plan import FOREVER, Plan

LATE_TICK = 8
"""The cost of a point of penalty. Any tick until arrival costs 1, so that trains keep time in hand for breakdowns."""
_MOST_PER_TICK_AT_STOP = 100 * LATE_TICK


@kernel
def read_score(plan: Plan) -> None:
    factor = plan.world.timetable.score[0].intermediate_late_arrival_penalty_factor
    plan.late_tick_at_stop = min(round(LATE_TICK * factor), _MOST_PER_TICK_AT_STOP)


@kernel
def arrival_cost(plan: Plan, train: np.record, arrival: int) -> int:
    """Flatland's penalty for lateness, with half the horizon more for missing that, since delivery ranks first."""
    horizon = plan.world.timetable.horizon
    return arrival + LATE_TICK * (max(arrival - train.latest_arrival, 0) + (horizon // 2 if arrival > horizon else 0))


@kernel
def cancellation_penalty(plan: Plan, train: np.record, moves: int) -> int:
    """What the score charges a train that never departs, and so serves no stop either."""
    score, stop = plan.world.timetable.score[0], train.stop
    penalty = score.cancellation_factor * (running_time(train, moves + 1, 0) + score.cancellation_time_buffer)
    while stop >= 0:
        penalty += score.intermediate_not_served_penalty
        stop = plan.world.timetable.stops[stop].following
    return int(min(penalty, FOREVER))


@kernel
def serving_cost(plan: Plan, stop: int, next_stop: int, tick: int) -> int:
    """The cost of reaching on `tick` the stops from `stop` up to, but without, `next_stop`."""
    stops, late = plan.world.timetable.stops, 0
    while stop != next_stop:
        late += max(tick - stops[stop].latest_arrival, 0)
        stop = stops[stop].following
    return plan.late_tick_at_stop * late


@kernel
def planned_serving_cost(plan: Plan, handle: int) -> int:
    """The cost of a train's lateness at the stops that its steps have yet to serve."""
    train, cost = plan.world.trains[handle], 0
    stop = train.stop
    for number in range(train.node >= 0, plan.journeys[handle].steps if stop >= 0 else 0):
        step = plan.steps[handle, number]
        if stop >= 0 and plan.world.timetable.is_platform[step.node]:
            next_stop = stop_after(plan.world, train, stop, step.node)
            cost += serving_cost(plan, stop, next_stop, step.tick)
            stop = next_stop
    return cost


@kernel
def note_moves_after_stops(plan: Plan, train: np.record) -> None:
    """Fill `plan.moves_after` for `unhindered_run`: the most moves that are left from a platform of each stop."""
    timetable, last = plan.world.timetable, len(plan.moves_after) - 1
    plan.moves_after[:] = 0
    for number in range(train.first_platform, train.end_platform):
        platform = timetable.platforms[number]
        if platform.stop >= train.stop >= 0 and platform.node >= 0:
            row = route_table_after(plan.world, train, timetable.stops[platform.stop].following)
            moves, slot = timetable.distances[row, platform.node], min(platform.stop - train.stop, last)
            if moves < UNREACHABLE:
                plan.moves_after[slot] = max(plan.moves_after[slot], moves)


@kernel
def unhindered_run(plan: Plan, train: np.record, ready: int, moves: int, progress: int, stop: int) -> tuple[int, int]:
    """The soonest arrival, and the least cost at stops, of a train that makes the first of its `moves` on `ready`."""
    if stop < 0:
        return ready + running_time(train, moves - 1, progress), 0
    stops, cost = plan.world.timetable.stops, 0
    finish = stops[stop].earliest_finish
    while stop >= 0:
        moves_to_stop = moves - plan.moves_after[min(stop - train.stop, len(plan.moves_after) - 1)]
        reached = ready + running_time(train, max(moves_to_stop - 1, 0), progress)
        cost += serving_cost(plan, stop, stops[stop].following, reached)
        stop = stops[stop].following
        ready += 1  # it stands for a tick at least
    return max(ready + running_time(train, moves - 1, progress), finish), cost
