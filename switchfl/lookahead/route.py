"""The next lines of the deciding train's usual route from an exit."""

import numpy as np

from ..compiled import inlined, prefetch, records
from ..engine.signalling import is_departure
from ..engine.state import UNREACHABLE, World
from ..engine.timing import moves_by_exit
from .intents import Intents, moves_into, no_line
from .lanes import following

REACH_IN_LINES = 32

LEG = records(
    line=np.int32,
    reverse=np.int32,
    begins=np.int32,  # in moves from the train
    trains_ahead=np.int32,
)
"""One line of a route. The leg after the last has only `begins`, and a `reverse` that no train is expected on."""


@inlined
def trace_route(world: World, intents: Intents, exit: int, legs: np.ndarray) -> int:
    """Write the legs and count them. There are none if the train arrives on the switch itself."""
    train, nodes = world.trains[world.train], world.track.nodes
    moves, ahead = moves_by_exit(world, train, world.entry, exit), nodes[world.entry].ahead[exit]
    if is_departure(world, train):
        turns = nodes[world.entry].junction and ahead >= 0 and moves < UNREACHABLE
        first, second = nodes[train.start].line, nodes[ahead].line if turns else -1
    elif moves == 0:
        return 0
    else:
        first, second = nodes[ahead].line, -1
    return _write_legs(world, intents, first, second, legs)


@inlined
def _write_legs(world: World, intents: Intents, first: int, second: int, legs: np.ndarray) -> int:
    """Over line `first`, then `second` (-1 for the usual one), and on as usual."""
    track, lanes, train = world.track, intents.lanes, world.trains[world.train]
    destination, moves = lanes.destination[train.route_table], -moves_into(world, train, first)
    line, count = first, 0
    later = second if second >= 0 else following(track, lanes, destination, first)
    while True:
        leg, reverse, length = legs[count], track.lines[line].reverse, track.lines[line].length
        leg.line, leg.reverse, leg.begins, leg.trains_ahead = line, reverse, moves, 0
        prefetch(intents.expected, reverse)
        prefetch(intents.first_holder, line)
        moves, count = moves + length, count + 1
        if later < 0 or count == REACH_IN_LINES:
            break
        line, later = later, following(track, lanes, destination, later)
    legs[count].reverse, legs[count].begins = no_line(intents), moves
    return count
