"""The observer that sees conflicts coming."""

import threading

import numpy as np

from ..compiled import kernel
from ..engine.signalling import is_departure
from ..engine.state import UNREACHABLE, Closure, Timetable, Track, World
from ..engine.timing import delay, moves_by_exit, moves_left, position, route_table_after, stop_after
from ..observer import CompiledObserver
from .features import PER_EXIT, SHARED, Exit, Shared
from .intents import Intents, empty_intents, update_intents
from .lanes import plan_lanes
from .walk import approaching, squash, walk_route


@kernel
def _observe(world: World, out: np.ndarray, intents: Intents) -> int:
    for index in range(len(out)):
        out[index] = 0
    first_open, second_open = world.closures[0] == Closure.OPEN, world.closures[1] == Closure.OPEN
    # Interfaces that skip forced decisions must end up with the same memory as those that do not.
    if not (first_open or second_open):
        return 0
    update_intents(world, intents)
    _describe_train(world, intents, out)
    costs = _usual_cost(world, 0), _usual_cost(world, 1)
    usual = int(costs[1] < costs[0])
    if is_departure(world, world.trains[world.train]):
        # Either exit only means "depart", so both tell of the usual route.
        _describe_exit(world, intents, usual, 0.0, True, out[SHARED : SHARED + PER_EXIT])
        for index in range(SHARED, SHARED + PER_EXIT):
            out[index], out[index + PER_EXIT] = out[index] * first_open, out[index] * second_open
        return 0
    for exit in range(2):
        if world.closures[exit] == Closure.OPEN:
            features = out[SHARED + exit * PER_EXIT : SHARED + (exit + 1) * PER_EXIT]
            _describe_exit(world, intents, exit, costs[exit] - costs[usual], exit == usual, features)
    return 0


@kernel
def _usual_cost(world: World, exit: int) -> float:
    """The cost of the usual route that goes on from an exit."""
    train, nodes, lanes = world.trains[world.train], world.track.nodes, world.timetable.lanes
    moves = moves_by_exit(world, train, world.entry, exit)
    if moves == 0 or moves == UNREACHABLE:
        return float(moves)
    destination = lanes.destination[route_table_after(world, train, stop_after(world, train, train.stop, world.entry))]
    return min(float(lanes.steps[destination, nodes[nodes[world.entry].ahead[exit]].line].cost), float(UNREACHABLE))


@kernel
def _describe_train(world: World, intents: Intents, out: np.ndarray) -> None:
    train, track, pace = world.trains[world.train], world.track, intents.expectations[world.train].pace
    lateness, on_map = delay(world, train), train.node >= 0
    spare = world.timetable.horizon - train.latest_arrival - lateness
    out[Shared.DEPARTING], out[Shared.SPEED] = not on_map, 1 / pace
    out[Shared.SLACK], out[Shared.HORIZON_SLACK], out[Shared.HOPELESS] = (
        squash(-lateness, 50),
        squash(spare, 100),
        spare < 0,
    )
    out[Shared.WAY_LEFT] = squash(moves_left(world, train, position(train)) * pace, 150)
    waiting_since = max(train.last_moved + pace - 1, train.dwell_until) if on_map else train.earliest_departure
    out[Shared.HELD] = squash(max(world.tick - waiting_since, 0), 20)
    if on_map:
        out[Shared.ON_SWITCH] = track.nodes[train.node].switch >= 0
        out[Shared.IN_THE_WAY] = squash(approaching(world, intents, track.lines[train.line].reverse, np.inf), 1)
        out[Shared.FOLLOWERS] = squash(
            approaching(world, intents, train.line, np.inf) + world.reservations[train.line].holders - 1, 2
        )
    out[Shared.DENSITY] = squash(intents.on_map / track.resource_count, 0.05)
    out[Shared.STANDING] = intents.standing / (intents.on_map + 1)
    out[Shared.QUEUED] = squash(intents.ready / track.resource_count, 0.03)


@kernel
def _describe_exit(world: World, intents: Intents, exit: int, extra_cost: float, usual: bool, out: np.ndarray) -> None:
    train, nodes, pace = world.trains[world.train], world.track.nodes, intents.expectations[world.train].pace
    out[Exit.OPEN], out[Exit.USUAL], out[Exit.EXTRA_COST] = 1, usual, squash(extra_cost, 20)
    moves, ahead = moves_by_exit(world, train, world.entry, exit), nodes[world.entry].ahead[exit]
    first, second = nodes[ahead].line, -1
    if is_departure(world, train):
        first, second = nodes[train.start].line, first if nodes[world.entry].junction and moves < UNREACHABLE else -1
    elif moves == 0:
        return
    else:
        shortest = min(moves, moves_by_exit(world, train, world.entry, 1 - exit))
        out[Exit.DETOUR] = squash((moves - shortest) * pace, 30)
    walk_route(world, intents, first, second, out)
    if pace > 1:
        out[Exit.SLOWS_OTHERS] = squash(approaching(world, intents, first, pace), 0.5)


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

    def prepare(self, track: Track, timetable: Timetable, trains: np.ndarray) -> None:
        with _planning:
            if not len(timetable.lanes.steps):
                timetable.lanes = plan_lanes(track, timetable, trains)

    def memory(self, world: World) -> Intents:
        return empty_intents(world)


_planning = threading.Lock()
