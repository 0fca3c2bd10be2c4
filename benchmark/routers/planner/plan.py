"""The planner's data.

A train's *steps* are the nodes that it will enter, each with its tick. Its *visits* are the same
plan seen from the track: one for each switch and each line that it uses. A *place* is a switch, or
a line together with its reverse, and keeps its visits in the order of their claims. A *position*
counts the cells of a line from 0; the junction that leads into the line is at -1.
"""

from enum import IntEnum
from typing import Annotated

import numpy as np

from switchfl.compiled import Bundle, kernel, records, table
from switchfl.engine.state import UNREACHABLE, Rng, World
from switchfl.scenario import ScenarioError

FOREVER = 2**29
MAX_PLAN_BYTES = 4 * 2**30
LABEL_BITS = 18
SEEN_SIZE = 2**15
MAX_GROUP = 7
_STOPS_TOLD_APART = 32  # the estimate of a train's lateness takes any further stops for one
_index = np.int32


class Entrance(IntEnum):
    """How a train comes onto a line. With the last two it is *unstoppable* as far as its next signal."""

    ROUTED = 0  # through a junction, when the planner says so
    SIGNALLED = 1  # from off the map, when the planner says so
    AUTOMATIC = 2  # from off the map, as soon as it can
    PRESENT = 3  # it is there now


class Status(IntEnum):
    """What a train's steps amount to."""

    NONE = 0  # it stays off the map, or is not active
    SKETCH = 1  # a guess at the run to its next signal, which nobody can prevent
    PARKED = 2  # it runs to its next signal and stays there
    COMPLETE = 3  # it reaches its target


STEP = records(node=_index, line=_index, tick=_index)
"""The step after a train's last has only a tick: that on which it frees its last cell."""

JOURNEY = records(
    cost=np.int64,
    least_cost=np.int64,  # if it were alone
    idle_cost=np.int64,  # if it stays off the map, or parked
    soonest=_index,  # its arrival if it were alone
    give_up=_index,  # the arrival that is no better than idling
    steps=_index,
    reached=_index,  # the step that it is on; -1 off the map
    due=_index,  # the earliest tick of its first step
    claim=_index,  # its rank on its first line, unless that is the tick of its first step
    evictions=_index,  # how often the repair in hand has taken its plan away
    entrance=np.int8,
    status=np.int8,
    active=np.bool_,  # the planner has anything to decide for it
)

VISIT = records(
    place=_index,
    claim=_index,
    enter=_index,
    leave=_index,
    busy_until=_index,  # the latest `leave` of this visit and those before it
    train=_index,
    line=_index,  # -1 at a switch
    origin=_index,  # the step at position p is number `origin + p`; at a switch, the step itself
    first=_index,  # the positions that it covers
    last=_index,
    entrance=np.int8,
    sketch=np.bool_,
    through=np.bool_,  # it covers the whole line, so it hides the visits on its other side
)

CELL = records(position=_index, plain_run=_index)
"""A node's position, and how many cells from it on lie before the next switch."""

STRETCH = records(place=_index, cells=_index, first_node=_index)
"""A line's place, its cells before the next junction, and where `line_nodes` lists them."""

LABEL = records(
    cost=np.int64,  # of its lateness at the stops so far
    parent=_index,
    step=_index,
    node=_index,
    line=_index,
    gap=_index,  # how many of the line's visits come before this train's
    tick=_index,
    ready=_index,  # the earliest tick on which it can leave the node
    deadline=_index,  # and the latest, as far as a switch goes
    progress=_index,  # on entering the next cell
    stop=_index,
    moves=_index,
    unstoppable=np.bool_,  # it is still on its first line, which the planner did not let it onto
)
"""A state of the search: the train has entered a switch, or its first cell."""

SEEN = records(search=_index, node=_index, gap=_index, deadline=_index, stop=_index, ready=_index)


class Plan(Bundle):
    """The plan of one world, with the room that making it needs."""

    world: World
    dice: Rng
    journeys: Annotated[np.ndarray, table(JOURNEY)]
    steps: Annotated[np.ndarray, table(STEP, 2)]  # by train
    visits: Annotated[np.ndarray, table(VISIT, 2)]  # by place
    visit_counts: Annotated[np.ndarray, table(_index)]
    cells: Annotated[np.ndarray, table(CELL)]  # by node
    stretches: Annotated[np.ndarray, table(STRETCH)]  # by line
    line_nodes: Annotated[np.ndarray, table(_index)]
    itinerary: Annotated[np.ndarray, table(VISIT)]  # the visits of the train last listed
    earliest_entry: Annotated[np.ndarray, table(_index)]  # by position + 1, on the line last looked at
    latest_exit: Annotated[np.ndarray, table(_index)]
    labels: Annotated[np.ndarray, table(LABEL)]
    seen: Annotated[np.ndarray, table(SEEN)]
    group: Annotated[np.ndarray, table(_index)]  # the trains being replanned together
    obstacles: Annotated[np.ndarray, table(_index)]  # the trains in one's way, once for each clash
    saved_journeys: Annotated[np.ndarray, table(JOURNEY)]
    saved_steps: Annotated[np.ndarray, table(STEP, 2)]
    moves_after: Annotated[np.ndarray, table(_index)]  # by remaining stop, of the train last looked at
    iterations: int
    repair_iterations: int
    planned_ahead: int
    renewal_pause: int
    tolerated_delay: int
    most_steps: int  # for this scenario, however large the others that the plan has room for
    late_tick_at_stop: int  # its cost
    rolling: int  # whether the plan covers only the trains that are due soon, and is renewed at intervals
    planned_until: int  # trains that are due later are left out
    upset: int  # whether some train has fallen behind the plan
    label_count: int
    searches: int
    episode: int
    tick: int  # on which the plan was last checked
    retry_tick: int  # on which to renew a rolling plan, or try again for trains that are parked
    repair_tick: int  # from which on a plan that is upset is repaired
    retry_pause: int
    rebuilds: int  # since the episode's first plan


@kernel
def step_limit(world: World, resources: int) -> int:
    """The most steps in a train's plan. It reads only this timetable's rows of the map's distance tables."""
    distances, stops = world.timetable.distances, world.timetable.stops
    own = np.zeros(len(distances), np.bool_)
    own[world.trains[: world.train_count]["target_table"]] = True
    own[stops["route_table"][stops["route_table"] >= 0]] = True
    longest = world.track.lines["length"].max()
    for row in np.flatnonzero(own):
        for moves in distances[row]:
            longest = max(longest, moves if moves < UNREACHABLE else 0)
    return max(2 * longest + 100, min(8 * resources, 2000))


@kernel
def visit_limit(trains: int) -> int:
    return 3 * trains + 16


def empty_plan(
    world: World, iterations: int, repair_iterations: int, planned_ahead: int, renewal_pause: int, tolerated_delay: int
) -> Plan:
    """Room for the scenarios that `world` can hold. Most of it is never touched, and so costs no memory."""
    trains, lines, nodes = len(world.trains), len(world.reservations), 4 * len(world.resources)
    most_steps = step_limit(world, len(world.resources))
    places, most_visits = lines + len(world.resources), visit_limit(trains)
    size = 2 * trains * most_steps * STEP.itemsize + places * most_visits * VISIT.itemsize
    if size > MAX_PLAN_BYTES:
        raise ScenarioError(
            f"a plan for {trains:,} trains on this map could take {size / 2**30:.1f} GiB; "
            f"the planner's limit is {MAX_PLAN_BYTES // 2**30} GiB"
        )
    return Plan(
        world=world,
        dice=Rng(),
        journeys=np.zeros(trains, JOURNEY),
        steps=np.zeros((trains, most_steps), STEP),
        visits=np.zeros((places, most_visits), VISIT),
        visit_counts=np.zeros(places, _index),
        cells=np.zeros(nodes, CELL),
        stretches=np.zeros(lines, STRETCH),
        line_nodes=np.zeros(nodes, _index),
        itinerary=np.zeros(2 * most_steps, VISIT),
        earliest_entry=np.zeros(nodes, _index),
        latest_exit=np.zeros(nodes, _index),
        labels=np.empty(2**LABEL_BITS, LABEL),
        seen=np.zeros(SEEN_SIZE, SEEN),
        group=np.zeros(MAX_GROUP, _index),
        obstacles=np.zeros(most_steps, _index),
        saved_journeys=np.zeros(trains, JOURNEY),
        saved_steps=np.zeros((trains, most_steps), STEP),
        moves_after=np.zeros(_STOPS_TOLD_APART, _index),
        iterations=iterations,
        repair_iterations=repair_iterations,
        planned_ahead=planned_ahead,
        renewal_pause=renewal_pause,
        tolerated_delay=tolerated_delay,
        episode=-1,
    )
