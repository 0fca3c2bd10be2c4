"""The kernels of the layout with a slot for each switch. A step is one choice, so one slot chooses at a time."""

from enum import IntEnum

import numpy as np

from ..compiled import BundleList, inlined, kernel
from ..engine.episode import act, answer, next_decision
from ..engine.state import STOP, Episode, World
from ..observer.standard import MOST_PORTS, port_is_free
from .board import TURN_FEATURES, Board, clear, report, show_choice, show_turn


class Junction(IntEnum):
    """The last features of a switch's slot. A port is taken by an oncoming or a broken-down train."""

    OCCUPIED = 0
    PORT0_TAKEN = 1
    PORT1_TAKEN = 2
    PORT2_TAKEN = 3
    PORT3_TAKEN = 4


@kernel
def begin(episodes: BundleList[Episode], board: Board, number: int) -> None:
    clear(board, number, len(episodes[number].world.track.switches))
    _show(episodes[number], board, number)


@kernel
def step(
    episodes: BundleList[Episode],
    board: Board,
    actions: np.ndarray,
    stepped: np.ndarray,
    stop_penalty: float,
    reports: np.ndarray,
) -> int:
    """Returns the number of reports."""
    row = 0
    for number in range(len(episodes)):
        if stepped[number]:
            episode = episodes[number]
            act(episode, _note_action(episode, board, number, actions[number]))
            _show(episode, board, number)
            row = report(episode, board, number, stop_penalty, reports, row)
    return row


@kernel
def offer(episodes: BundleList[Episode], board: Board, number: int) -> bool:
    """Show the present tick's next choice, if it has one more. This and `take` run no tick."""
    offered = next_decision(episodes[number])
    if offered:
        _show(episodes[number], board, number)
    return offered


@kernel
def take(episodes: BundleList[Episode], board: Board, number: int, actions: np.ndarray) -> None:
    answer(episodes[number], _note_action(episodes[number], board, number, actions))


@inlined
def _note_action(episode: Episode, board: Board, number: int, actions: np.ndarray) -> int:
    switch = episode.world.switch
    board.chose[number, switch] = action = actions[switch] if episode.mask[actions[switch]] else STOP
    board.masks[number, switch, 0] = board.masks[number, switch, 1] = False
    return action


@kernel
def _show(episode: Episode, board: Board, number: int) -> None:
    world = episode.world
    if not episode.over:
        board.masks[number, world.switch, 0], board.masks[number, world.switch, 1] = episode.mask[0], episode.mask[1]
        show_choice(episode, board, number, world.switch)
    junctions = board.observations[number, :, board.observer_size + TURN_FEATURES :]
    for switch in range(len(world.track.switches)):
        show_turn(episode, board, number, switch)
        _describe_junction(world, world.track.switches[switch], junctions[switch])
    for handle in range(world.train_count):
        node = world.trains[handle].node
        if node >= 0 and world.track.nodes[node].switch >= 0:
            junctions[world.track.nodes[node].switch, Junction.OCCUPIED.value] = 1


@inlined
def _describe_junction(world: World, switch: np.record, out: np.ndarray) -> None:
    out[Junction.OCCUPIED.value] = 0
    for port in range(MOST_PORTS):
        out[Junction.PORT0_TAKEN.value + port] = port < switch.ports and not port_is_free(world, switch, port, -1)
