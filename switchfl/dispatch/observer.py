"""The observer that also sees jams, circles of waiting trains, and the ways round them."""

import numpy as np

from ..compiled import Bundle, inlined, kernel, on_stack
from ..engine.signalling import is_departure
from ..engine.state import UNREACHABLE, MaskReason, World
from ..engine.timing import moves_left, position
from ..lookahead import LookaheadObserver
from ..lookahead.intents import Intents, empty_intents
from ..lookahead.observer import usual_cost
from ..lookahead.route import LEG, REACH_IN_LINES, trace_route
from ..lookahead.scales import squash
from .demand import Demand, empty_demand, quicker_to_come, update_demand
from .features import OUTLOOK, SITUATION, Outlook, Situation
from .outlook import note_flow, note_jam, note_obstacle, note_room, note_speeds
from .waits import Waits, empty_waits, update_waits
from .ways import NO_WAY, Search, cheapest_way, empty_search

_LEGS = np.zeros(REACH_IN_LINES + 1, LEG)
_FIRST_SITUATION = LookaheadObserver.size
_FIRST_OUTLOOK = _FIRST_SITUATION + SITUATION
_HALF_HELD_UP = 4
_LEGS_TO_MERGE = 3  # by then, a train has usually left its platform for the through line
_look_ahead = LookaheadObserver.function


class DispatchMemory(Bundle):
    intents: Intents
    waits: Waits
    search: Search
    demand: Demand
    episode: int
    tick: int


@kernel
def _observe(world: World, out: np.ndarray, memory: DispatchMemory) -> int:
    _look_ahead(world, out, memory.intents)  # which also clears the rest
    if world.closures[0] == MaskReason.OPEN or world.closures[1] == MaskReason.OPEN:
        _describe(world, memory, on_stack(_LEGS), out)
    return 0


@inlined
def _describe(world: World, memory: DispatchMemory, legs: np.ndarray, out: np.ndarray) -> None:
    if memory.tick != world.tick or memory.episode != world.episode:
        update_waits(world, memory.intents, memory.waits)
        update_demand(world, memory.intents, memory.demand, memory.episode != world.episode)
        memory.tick, memory.episode = world.tick, world.episode
    _describe_situation(world, memory, out[_FIRST_SITUATION:])
    train, costs = (
        world.trains[world.train],
        (usual_cost(world, memory.intents, 0), usual_cost(world, memory.intents, 1)),
    )
    usual, departs = int(costs[1] < costs[0]), is_departure(world, train)
    first, second = out[_FIRST_OUTLOOK : _FIRST_OUTLOOK + OUTLOOK], out[_FIRST_OUTLOOK + OUTLOOK :]
    for exit in range(2):
        if exit == usual or (costs[exit] < UNREACHABLE and not departs):
            _describe_exit(world, memory, exit, costs[exit] - costs[usual], legs, second if exit else first)
    if departs:
        for index in range(OUTLOOK):
            first[index] = second[index] = first[index] + second[index]
    for way in (Outlook.WAY_ROUND_JAMS.value, Outlook.WAY_ROUND_TRAFFIC.value):
        _compare_ways(first, second, way)


@inlined
def _compare_ways(first: np.ndarray, second: np.ndarray, way: int) -> None:
    """Turn the two exits' costs into features. The one after `way` says how much dearer it is than the other's."""
    costs = first[way] if first[Outlook.EXISTS] else NO_WAY, second[way] if second[Outlook.EXISTS] else NO_WAY
    for exit in range(2):
        out = second if exit else first
        if out[Outlook.EXISTS]:
            out[way], out[way + 1] = squash(costs[exit], 30), squash(max(costs[exit] - costs[1 - exit], 0), 15)


@inlined
def _describe_situation(world: World, memory: DispatchMemory, out: np.ndarray) -> None:
    train, wait, demand = world.trains[world.train], memory.waits.trains[world.train], memory.demand
    horizon, pace = world.timetable.horizon, memory.intents.lanes.paces[world.train]
    running, left = moves_left(world, train, position(train)) * pace, horizon - world.tick
    out[Situation.TIME_GONE], out[Situation.HORIZON] = world.tick / horizon, squash(horizon, 1000)
    out[Situation.RUN_SHARE], out[Situation.TIME_NEEDED] = min(running / horizon, 1), min(running / left, 1)
    out[Situation.DEMAND] = squash(demand.ticks / (left * world.track.resource_count), 0.03)
    out[Situation.TO_COME] = demand.count / world.train_count
    if train.node < 0:
        out[Situation.QUICKER_TO_COME] = quicker_to_come(world, demand, running) / (demand.count + 1)
    out[Situation.JAMMED] = memory.waits.jammed / (memory.intents.moving + memory.intents.standing + 1)
    out[Situation.HELD_LONG] = squash(wait.stood, 80)
    out[Situation.HOLDS_UP], out[Situation.HOLDS_UP_LONGEST] = (
        squash(wait.behind, _HALF_HELD_UP),
        squash(wait.longest_behind, 40),
    )
    out[Situation.PACE] = squash(pace - 1, 2)


@inlined
def _describe_exit(
    world: World, memory: DispatchMemory, exit: int, cost: float, legs: np.ndarray, out: np.ndarray
) -> None:
    train, lanes, intents, waits = world.trains[world.train], memory.intents.lanes, memory.intents, memory.waits
    out[Outlook.EXISTS], out[Outlook.COST] = 1, squash(cost, 60)
    count = trace_route(world, intents, exit, legs)
    if count == 0:
        return
    moves = legs[0].begins + lanes.moves[legs[0].line, lanes.destination[train.route_table]]
    arrival = world.tick + moves * lanes.paces[world.train]
    spare = world.timetable.horizon - arrival
    out[Outlook.SPARE], out[Outlook.TOO_LATE] = squash(spare, 40), spare < 0
    out[Outlook.LATE] = squash(arrival - train.latest_arrival, 40)
    note_obstacle(world, intents, waits, legs, count, out)
    note_room(world, intents, legs, count, out)
    note_flow(world, intents, legs, count, out)
    note_speeds(world, intents, legs[min(count - 1, _LEGS_TO_MERGE)], out)
    line, begins = legs[0].line, legs[0].begins
    out[Outlook.WAY_ROUND_JAMS] = cost
    if waits.jammed:
        out[Outlook.WAY_ROUND_JAMS] += cheapest_way(world, intents, waits, memory.search, line, begins, False)
        note_jam(world, intents, waits, legs, count, out)
    out[Outlook.WAY_ROUND_TRAFFIC] = cost + cheapest_way(world, intents, waits, memory.search, line, begins, True)


def trains_held_up(observations: np.ndarray) -> np.ndarray:
    """For rows of this observer's vectors: how many trains wait for the deciding one."""
    squashed = observations[:, _FIRST_SITUATION + Situation.HOLDS_UP]
    return _HALF_HELD_UP * squashed / (1 - squashed)


class DispatchObserver(LookaheadObserver):
    """`LookaheadObserver`'s vector, then the `Situation` features, then the `Outlook` of exit 0 and of exit 1."""

    size = _FIRST_OUTLOOK + 2 * OUTLOOK
    features = (
        *LookaheadObserver.features,
        *(feature.name.lower() for feature in Situation),
        *(f"exit{exit}_{feature.name.lower()}" for exit in range(2) for feature in Outlook),
    )
    function = staticmethod(_observe)  # type: ignore[assignment]  # it has a memory of its own

    def memory(self, world: World) -> DispatchMemory:  # type: ignore[override]
        return DispatchMemory(
            intents=empty_intents(world),
            waits=empty_waits(world),
            search=empty_search(world),
            demand=empty_demand(world),
        )
