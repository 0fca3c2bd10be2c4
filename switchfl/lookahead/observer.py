"""The observer that sees conflicts coming."""

import numpy as np

from ..compiled import inlined, kernel, on_stack
from ..engine.signalling import is_departure
from ..engine.state import UNREACHABLE, MaskReason, World
from ..engine.timing import delay, moves_by_exit, moves_left, position, table_beyond
from ..observer import CompiledObserver
from .features import PER_EXIT, SHARED, Exit, Shared
from .intents import Intents, empty_intents, fetch_intents, update_intents
from .lanes import Lanes, plan_lanes
from .meetings import approaching, time_meetings
from .route import LEG, REACH_IN_LINES, trace_route
from .scales import squash
from .walk import walk_route

_LEGS = np.zeros((2, REACH_IN_LINES + 1), LEG)


@kernel
def _observe(world: World, out: np.ndarray, intents: Intents) -> int:
    _describe(world, intents, on_stack(_LEGS), out)
    return 0


@inlined
def _describe(world: World, intents: Intents, legs: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(out)):
        out[index] = 0
    first_open, second_open = world.closures[0] == MaskReason.OPEN, world.closures[1] == MaskReason.OPEN
    # Interfaces that skip forced decisions must end up with the same memory as those that do not.
    if not (first_open or second_open):
        return
    intents.lanes = world.prepared  # type: ignore[assignment]  # `CompiledObserver.setup` checked its class
    fetch_intents(world, intents)
    costs = usual_cost(world, intents, 0), usual_cost(world, intents, 1)
    usual, departs = int(costs[1] < costs[0]), is_departure(world, world.trains[world.train])
    # For a departure either exit only means "go", so both tell of the usual route.
    described = (usual == 0, usual == 1) if departs else (first_open, second_open)
    # Tracing comes first, so that what it fetches arrives during the update.
    counts = (
        trace_route(world, intents, 0, legs[0]) if described[0] else 0,
        trace_route(world, intents, 1, legs[1]) if described[1] else 0,
    )
    update_intents(world, intents)
    for exit in range(2):
        if described[exit]:
            features = out[SHARED + exit * PER_EXIT : SHARED + (exit + 1) * PER_EXIT]
            features[Exit.OPEN], features[Exit.USUAL] = 1, exit == usual
            features[Exit.EXTRA_COST] = squash(costs[exit] - costs[usual], 20)
            if counts[exit]:
                _describe_route(world, intents, exit, legs[exit], counts[exit], features)
    _describe_train(world, intents, out)
    if departs:
        for index in range(SHARED, SHARED + PER_EXIT):
            feature = out[index + usual * PER_EXIT]
            out[index], out[index + PER_EXIT] = feature * first_open, feature * second_open


@inlined
def usual_cost(world: World, intents: Intents, exit: int) -> float:
    """The cost of the usual route that goes on from an exit."""
    train, nodes, lanes = world.trains[world.train], world.track.nodes, intents.lanes
    moves = moves_by_exit(world, train, world.entry, exit)
    if moves == 0 or moves == UNREACHABLE:
        return float(moves)
    destination = lanes.destination[table_beyond(world, train, world.entry)]
    return min(float(lanes.costs[destination, nodes[nodes[world.entry].ahead[exit]].line]), float(UNREACHABLE))


@inlined
def _describe_train(world: World, intents: Intents, out: np.ndarray) -> None:
    train, track, pace = world.trains[world.train], world.track, intents.lanes.paces[world.train]
    lateness, on_map = delay(world, train), train.node >= 0
    spare = world.timetable.horizon - train.latest_arrival - lateness
    out[Shared.DEPARTING], out[Shared.SPEED] = not on_map, 1 / pace
    out[Shared.SLACK], out[Shared.HORIZON_SLACK] = squash(-lateness, 50), squash(spare, 100)
    out[Shared.HOPELESS] = spare < 0
    out[Shared.WAY_LEFT] = squash(moves_left(world, train, position(train)) * pace, 150)
    waiting_since = max(train.last_moved + pace - 1, train.dwell_until) if on_map else train.earliest_departure
    out[Shared.HELD] = squash(max(world.tick - waiting_since, 0), 20)
    if on_map:
        out[Shared.ON_SWITCH] = track.nodes[train.node].switch >= 0
        out[Shared.IN_THE_WAY] = squash(approaching(world, intents, track.lines[train.line].reverse, np.inf), 1)
        followers = approaching(world, intents, train.line, np.inf) + world.reservations[train.line].holders - 1
        out[Shared.FOLLOWERS] = squash(followers, 2)
    on_map_count = intents.moving + intents.standing
    out[Shared.DENSITY] = squash(on_map_count / track.resource_count, 0.05)
    out[Shared.STANDING] = intents.standing / (on_map_count + 1)
    out[Shared.QUEUED] = squash(intents.ready / track.resource_count, 0.03)


@inlined
def _describe_route(world: World, intents: Intents, exit: int, legs: np.ndarray, count: int, out: np.ndarray) -> None:
    train, pace = world.trains[world.train], intents.lanes.paces[world.train]
    if not is_departure(world, train):
        detour = moves_by_exit(world, train, world.entry, exit) - moves_by_exit(world, train, world.entry, 1 - exit)
        out[Exit.DETOUR] = squash(max(detour, 0) * pace, 30)
    time_meetings(world, intents, legs, count, out)
    walk_route(world, intents, legs, count, out)
    if pace > 1:
        out[Exit.SLOWS_OTHERS] = squash(approaching(world, intents, legs[0].line, pace), 0.5)


class LookaheadObserver(CompiledObserver):
    """What lies ahead on the usual route from each exit: oncoming trains, meetings, passing places, queues.

    The vector holds the `Shared` features, then the `Exit` features of exit 0 and of exit 1. All lie
    between -1 and 1 and none is a coordinate, so one policy runs on any map. A decision that allows
    only STOP is all zeros.
    """

    size, low, high = SHARED + 2 * PER_EXIT, -1, 1
    features = (
        *(feature.name.lower() for feature in Shared),
        *(f"exit{exit}_{feature.name.lower()}" for exit in range(2) for feature in Exit),
    )
    function = staticmethod(_observe)
    prepare, prepared_type = staticmethod(plan_lanes), Lanes

    def memory(self, world: World) -> Intents:
        return empty_intents(world)
