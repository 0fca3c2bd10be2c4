"""Semi-MDP transitions: one opens at each decision, and closes at the train's next or at its end."""

import numpy as np

from ..compiled import inlined
from .state import STOP, Episode, TrainState
from .timing import delay, delay_terms


@inlined
def keeps_transitions(episode: Episode) -> bool:
    return len(episode.open_transitions) > 0


@inlined
def open_exits(episode: Episode) -> int:
    """A bit for each exit that the pending decision allows."""
    return episode.mask[0] + 2 * episode.mask[1]


@inlined
def count_sleeper(episode: Episode, train: np.record, change: int) -> None:
    """Add a sleeping train to the team's delay, or with -1 take it out, so that no tick has to look at it."""
    if keeps_transitions(episode):
        growing, least = delay_terms(episode.world, train)
        deadlocked = train.state != TrainState.WAITING and train.state != TrainState.DONE
        episode.sleepers_delay += change * (growing if deadlocked else least)
        episode.deadlocked_sleepers += change * deadlocked


@inlined
def sleepers_delay(episode: Episode) -> int:
    return episode.sleepers_delay + episode.deadlocked_sleepers * episode.world.tick


@inlined
def turn_transition(episode: Episode) -> None:
    """Close the deciding train's transition, and open that of the pending decision, whose action is still to come."""
    world = episode.world
    opened, own_delay = episode.open_transitions[world.train], delay(world, world.trains[world.train])
    _close(episode, world.train, world.switch, own_delay)
    opened.delay, opened.team_delay = own_delay, episode.team_delay
    opened.switch, opened.tick, opened.arrived = world.switch, world.tick, world.arrived
    opened.open_exits = open_exits(episode)


@inlined
def end_transition(episode: Episode, handle: int) -> None:
    """Close a train's last transition, if it has one open."""
    _close(episode, handle, -1, delay(episode.world, episode.world.trains[handle]))


@inlined
def _close(episode: Episode, handle: int, next_switch: int, own_delay: int) -> None:
    world, opened = episode.world, episode.open_transitions[handle]
    if opened.switch < 0:
        return
    train, closed = world.trains[handle], episode.closed_transitions[episode.closed_count]
    closed.train, closed.switch, closed.next_switch = handle, opened.switch, next_switch
    closed.tick, closed.tau = opened.tick, world.tick - opened.tick
    closed.action, closed.open_exits = opened.action, opened.open_exits
    closed.stopped_while_free = (opened.action == STOP) & (opened.open_exits != 0)
    closed.delay_before, closed.delay_after = opened.delay, own_delay
    closed.team_delay_gain = opened.team_delay - episode.team_delay
    closed.team_arrivals = world.arrived - opened.arrived
    closed.terminal = train.state == TrainState.DONE
    closed.truncated = next_switch < 0 and not closed.terminal
    closed.stranded = closed.truncated & (train.node >= 0)
    closed.ticks_on_map = closed.tau * ((train.node >= 0) | closed.terminal)
    closed.ticks_in_cell = (world.tick - train.last_moved) * (train.node >= 0)
    closed.deadlocked = train.stuck and train.node >= 0
    episode.closed_count += 1
    opened.switch = -1
