"""The engine's side of a turn in `ASyncSwitchEnv`: one compiled call, and masks in a switch's own actions."""

import numpy as np

from .compiled import kernel
from .engine.episode import act
from .engine.signalling import is_departure
from .engine.state import STOP, Episode, World


def _mask(stop: int, first_action: int, open_exits: int) -> np.ndarray:
    return np.array([(open_exits << first_action | 1 << stop) >> action & 1 for action in range(stop + 1)], np.int8)


MASKS = {
    (stop, first, bits): _mask(stop, first, bits) for stop in (4, 6, 8) for first in range(stop) for bits in range(4)
}
PENDING_FIELDS = 8


@kernel
def describe_pending(episode: Episode, out: np.ndarray) -> None:
    """Gather the arguments of `ASyncSwitchEnv._present`, so that Python reads them in one go."""
    world = episode.world
    out[0], out[1], out[2] = world.switch, world.train, world.track.nodes[world.entry].first_action
    out[3], out[4], out[5] = episode.mask[0] + 2 * episode.mask[1], world.tick, world.arrived


@kernel
def act_and_describe(episode: Episode, action: int, out: np.ndarray) -> None:
    """Act, and also report the switch that the train meets next and the number of closed transitions."""
    world = episode.world
    nodes, train, next_switch = world.track.nodes, world.trains[world.train], world.switch
    if action != STOP and not is_departure(world, train):
        beyond = nodes[nodes[world.entry].ahead[action]].next_switch
        next_switch = nodes[beyond].switch if _reaches(world, train, world.entry, action, beyond) else -1
    act(episode, action)
    describe_pending(episode, out)
    out[6], out[7] = next_switch, episode.closed_count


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
