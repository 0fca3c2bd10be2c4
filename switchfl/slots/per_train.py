"""The kernels of the layout with a slot for each train. A step runs to the next tick that has a choice."""

from enum import IntEnum

import numpy as np

from ..compiled import BundleList, call, inlined, kernel
from ..engine.episode import answer, find_decision, finish_tick, load
from ..engine.ledger import end_transition, keeps_transitions, turn_transition
from ..engine.signalling import find_closures, is_broken
from ..engine.state import STOP, UNREACHABLE, Episode, MaskReason, TrainState, World
from ..engine.timing import delay_terms, moves_left, position, running_time
from ..lookahead.scales import squash
from .board import TURN_FEATURES, Board, clear, finish, is_choosing, report, show_choice, show_turn


class Journey(IntEnum):
    """The last features of a train's slot."""

    ON_MAP = 0
    BROKEN = 1
    TIME_STANDING = 2
    TIME_NEEDED = 3


_HALF_STANDING = 10  # ticks


@kernel
def begin(episodes: BundleList[Episode], board: Board, number: int) -> None:
    episode = episodes[number]
    load(episode, episode.setup, episode.world.dice.state)
    clear(board, number, episode.world.train_count)
    _play(episode, board, number, np.full(board.finished.shape[1], STOP))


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
            _play(episodes[number], board, number, actions[number])
            row = report(episodes[number], board, number, stop_penalty, reports, row)
    return row


@kernel
def _play(episode: Episode, board: Board, number: int, actions: np.ndarray) -> None:
    episode.closed_count = 0
    while True:
        _answer_all(episode, board, number, actions)
        finish_tick(episode)
        if _offer_exits(episode, board, number) or episode.over:
            break
    _show(episode, board, number)


@kernel
def offer(episodes: BundleList[Episode], board: Board, number: int) -> bool:
    """Show the present tick's choices, if it has any. This and `take` run no tick."""
    offered = _offer_exits(episodes[number], board, number)
    if offered:
        _show(episodes[number], board, number)
    return offered


@kernel
def take(episodes: BundleList[Episode], board: Board, number: int, actions: np.ndarray) -> None:
    _answer_all(episodes[number], board, number, actions)


@inlined
def _show(episode: Episode, board: Board, number: int) -> None:
    _observe_choices(episode, board, number)
    for handle in range(episode.world.train_count):
        if not board.finished[number, handle]:
            _follow_train(episode, board, number, handle)


@inlined
def _answer_all(episode: Episode, board: Board, number: int, actions: np.ndarray) -> None:
    """In handle order. An exit that is closed by its turn gives a STOP of one tick, as nobody chose to wait."""
    world, closed_count = episode.world, episode.closed_count
    while find_decision(episode):
        handle = world.train
        wanted = actions[handle]
        allowed = board.masks[number, handle, wanted] and episode.mask[wanted]
        board.chose[number, handle] = action = wanted if allowed else STOP
        answer(episode, action)
        if not allowed:
            world.trains[handle].held_until = world.tick
    episode.closed_count = closed_count


@inlined
def _offer_exits(episode: Episode, board: Board, number: int) -> bool:
    """Set the masks as they are before any train has answered. Returns whether any train has a choice."""
    world, masks, offered = episode.world, board.masks[number], False
    for handle in range(world.train_count):
        masks[handle, 0] = masks[handle, 1] = False
    for index in range(0 if episode.over else episode.request_count):
        request = episode.requests[index]
        train = world.trains[request.train]
        if request.entry >= 0 and train.held_until <= world.tick and not train.stuck:
            find_closures(world, train, request.entry)
            for exit in range(2):
                masks[request.train, exit] = world.closures[exit] == MaskReason.OPEN
            offered |= is_choosing(board, number, request.train)
    return offered


@inlined
def _observe_choices(episode: Episode, board: Board, number: int) -> None:
    world = episode.world
    for index in range(episode.request_count):
        handle, entry = episode.requests[index].train, episode.requests[index].entry
        if is_choosing(board, number, handle):
            world.train, world.entry, world.switch = handle, entry, world.track.nodes[entry].switch
            find_closures(world, world.trains[handle], entry)
            if episode.observer.code_address:
                call(episode.observer, world, episode.observation)
            show_choice(episode, board, number, handle)


@inlined
def _follow_train(episode: Episode, board: Board, number: int, handle: int) -> None:
    world = episode.world
    train = world.trains[handle]
    if keeps_transitions(episode) and not (episode.over or train.state == TrainState.DONE):
        if train.stuck:
            _write_off(episode, handle)
        else:
            _turn(episode, board, number, handle)
    if train.stuck or train.state == TrainState.DONE:
        finish(board, number, handle)
    else:
        show_turn(episode, board, number, handle)
        _describe_journey(world, train, board.observations[number, handle, board.observer_size + TURN_FEATURES :])


@inlined
def _turn(episode: Episode, board: Board, number: int, handle: int) -> None:
    """Every train has a transition for each step, whether it has a choice or not."""
    world = episode.world
    ahead = world.track.nodes[max(world.trains[handle].next_node, 0)]
    world.train, world.switch = handle, max(world.track.nodes[max(ahead.next_switch, 0)].switch, 0)
    episode.mask[0], episode.mask[1] = board.masks[number, handle, 0], board.masks[number, handle, 1]
    turn_transition(episode)
    episode.open_transitions[handle].action = STOP


@inlined
def _write_off(episode: Episode, handle: int) -> None:
    """A deadlocked train's last transition runs to the horizon, and is paid now, close to its cause."""
    if episode.open_transitions[handle].switch < 0:
        return
    world = episode.world
    end_transition(episode, handle)
    closed, horizon = episode.closed_transitions[episode.closed_count - 1], world.timetable.horizon
    growing, least = delay_terms(world, world.trains[handle])
    closed.delay_after = max(growing + horizon, least)
    closed.tau += horizon - world.tick
    closed.ticks_on_map += (horizon - world.tick) * closed.stranded


@inlined
def _describe_journey(world: World, train: np.record, out: np.ndarray) -> None:
    on_map, moves = train.node >= 0, moves_left(world, train, position(train))
    out[Journey.ON_MAP.value], out[Journey.BROKEN.value] = on_map, is_broken(world, train)
    since = train.last_moved if on_map else train.earliest_departure
    out[Journey.TIME_STANDING.value] = squash(world.tick - since, _HALF_STANDING)
    needed = running_time(train, moves, train.progress) / world.timetable.horizon if moves < UNREACHABLE else 1.0
    out[Journey.TIME_NEEDED.value] = min(needed, 1.0)
