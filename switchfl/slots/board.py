"""The arrays that a layout's kernels fill, and what both layouts do with them."""

from enum import IntEnum
from typing import Annotated

import numpy as np

from ..compiled import Bundle, copy_into, inlined, table
from ..engine.state import ACTIONS, STOP, Episode
from ..lookahead.scales import squash
from ..vector_env.kernels import write_report


class Turn(IntEnum):
    """The first features after the observer's. A slot that is not choosing still shows its last choice."""

    CHOOSING = 0
    TOOK_EXIT0 = 1
    TOOK_EXIT1 = 2
    STOPPED = 3
    AGE = 4
    TIME_GONE = 5
    FINISHED = 6


TURN_FEATURES = len(Turn)
_HALF_AGE = 8  # ticks


class Board(Bundle):
    """Each array is by world and slot."""

    observations: Annotated[np.ndarray, table(np.float32, 3)]
    masks: Annotated[np.ndarray, table(np.bool_, 3)]
    finished: Annotated[np.ndarray, table(np.bool_, 2)]  # also the slots that a smaller scenario leaves empty
    chose_at: Annotated[np.ndarray, table(np.int32, 2)]  # the tick of the last choice
    chose: Annotated[np.ndarray, table(np.int8, 2)]  # its action, or -1 before the first
    observer_size: int
    counts_arrivals: int


@inlined
def clear(board: Board, number: int, slots_in_use: int) -> None:
    for slot in range(board.finished.shape[1]):
        board.chose[number, slot] = -1
        board.masks[number, slot, 0] = board.masks[number, slot, 1] = False
        finish(board, number, slot)
        board.finished[number, slot] = slot >= slots_in_use


@inlined
def finish(board: Board, number: int, slot: int) -> None:
    """From now on the slot shows only that it is finished."""
    row = board.observations[number, slot]
    for index in range(len(row)):
        row[index] = 0
    row[board.observer_size + Turn.FINISHED.value] = 1
    board.finished[number, slot] = True


@inlined
def is_choosing(board: Board, number: int, slot: int) -> bool:
    return board.masks[number, slot, 0] | board.masks[number, slot, 1]


@inlined
def show_choice(episode: Episode, board: Board, number: int, slot: int) -> None:
    copy_into(board.observations[number, slot, : board.observer_size], episode.observation)
    board.chose_at[number, slot], board.chose[number, slot] = episode.world.tick, STOP


@inlined
def show_turn(episode: Episode, board: Board, number: int, slot: int) -> None:
    world, out = episode.world, board.observations[number, slot, board.observer_size :]
    choosing, chose = is_choosing(board, number, slot), board.chose[number, slot]
    out[Turn.CHOOSING.value], out[Turn.FINISHED.value] = choosing, 0
    for action in range(ACTIONS):
        out[Turn.TOOK_EXIT0.value + action] = chose == action and not choosing
    out[Turn.AGE.value] = squash(world.tick - board.chose_at[number, slot], _HALF_AGE) if chose >= 0 else 1
    out[Turn.TIME_GONE.value] = world.tick / world.timetable.horizon


@inlined
def report(episode: Episode, board: Board, number: int, stop_penalty: float, reports: np.ndarray, row: int) -> int:
    """Write the transitions that closed from `row` on, and return the next free row."""
    for index in range(episode.closed_count):
        write_report(episode.closed_transitions[index], board.counts_arrivals, stop_penalty, reports[row + index])
        reports[row + index].world, reports[row + index].episode = number, episode.world.episode
    return row + episode.closed_count
