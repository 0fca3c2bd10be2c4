"""The engine's side of a turn in `ASyncSwitchEnv`: one compiled call, and masks in a switch's own actions."""

import collections
import struct
from typing import Any

import numba
import numpy as np

from ..compiled import Direct, kernel
from ..engine.episode import act
from ..engine.ledger import open_exits
from ..engine.signalling import is_departure
from ..engine.state import STOP, TRANSITION, Episode, World


def _mask(stop: int, first_action: int, bits: int) -> np.ndarray:
    return np.array([(bits << first_action | 1 << stop) >> action & 1 for action in range(stop + 1)], np.int8)


MASKS = {
    (stop, first, bits): _mask(stop, first, bits) for stop in (4, 6, 8) for first in range(stop) for bits in range(4)
}
_RECORD = struct.Struct("".join(TRANSITION[name].char for name in TRANSITION.names or ()))
Closed = collections.namedtuple("Closed", TRANSITION.names or ())  # type: ignore[misc]  # the fields follow the record


def read_closed(transitions: Any, index: int) -> Any:
    """One of the engine's transitions, as Python values. numpy takes four times as long."""
    return tuple.__new__(Closed, _RECORD.unpack_from(transitions, index * TRANSITION.itemsize))


@kernel
def describe_pending(episode: Episode) -> tuple[int, int, int, int, int, int]:
    """The arguments of `ASyncSwitchEnv._present`, so that Python reads them in one go."""
    world = episode.world
    first_action = world.track.nodes[world.entry].first_action
    return world.switch, world.train, first_action, open_exits(episode), world.tick, world.arrived


@kernel
def _act_and_describe(episode: Episode, action: int) -> tuple[tuple[int, ...], int, int]:
    """Act. Returns the next pending decision, the switch that the train meets next, and how many transitions closed."""
    world = episode.world
    nodes, train, next_switch = world.track.nodes, world.trains[world.train], world.switch
    if action != STOP and not is_departure(world, train):
        beyond = nodes[nodes[world.entry].ahead[action]].next_switch
        next_switch = nodes[beyond].switch if _reaches(world, train, world.entry, action, beyond) else -1
    act(episode, action)
    return describe_pending(episode), next_switch, episode.closed_count


act_and_describe = Direct(_act_and_describe, Episode, numba.int64)


@kernel
def _reaches(world: World, train: np.record, entry: int, exit: int, goal: int) -> bool:
    """Whether the train gets from `entry` to `goal`, further along its line, before it arrives."""
    nodes, to_target = world.track.nodes, world.timetable.distances[train.target_table]
    if to_target[entry] == 0 or goal < 0:
        return False
    node = nodes[entry].ahead[exit]
    if to_target[node] > world.track.lines[nodes[node].line].length:
        return True
    while node != goal and to_target[node] > 0:
        node = nodes[node].ahead[0]
    return node == goal
