"""Semi-MDP transitions: one opens at each decision, and closes at the train's next or at its end."""

from ..compiled import inlined, kernel
from .state import STOP, Episode, TrainState
from .timing import delay_terms


@inlined
def note_delay(episode: Episode, handle: int) -> None:
    """Keep the terms of a train's delay in one short table, so that the team's needs no sleeping train."""
    terms = episode.delay_terms
    terms[handle, 0], terms[handle, 1] = delay_terms(episode.world, episode.world.trains[handle])


@inlined
def _delay(episode: Episode, handle: int) -> int:
    return max(episode.delay_terms[handle, 0] + episode.world.tick, episode.delay_terms[handle, 1])


@inlined
def _team_delay(episode: Episode) -> int:
    if episode.team_delay_tick != episode.world.tick:
        total = 0
        for handle in range(episode.world.train_count):
            total += _delay(episode, handle)
        episode.team_delay, episode.team_delay_tick = total, episode.world.tick
    return episode.team_delay


@kernel
def open_transition(episode: Episode, action: int) -> None:
    """Until it closes, the two team fields hold their totals at the start."""
    world = episode.world
    transition = episode.open_transitions[world.train]
    transition.train, transition.switch, transition.tick = world.train, world.switch, world.tick
    transition.action = action
    transition.stopped_while_free = action == STOP and (episode.mask[0] or episode.mask[1])
    transition.delay_before = _delay(episode, world.train)
    transition.team_delay_gain, transition.team_arrivals = _team_delay(episode), world.arrived


@kernel
def close_transition(episode: Episode, handle: int, next_switch: int) -> None:
    """Move the train's open transition, if any, to the closed ones. With no next switch it is the last."""
    if len(episode.open_transitions) == 0 or episode.open_transitions[handle].train < 0:
        return
    world = episode.world
    train, transition = world.trains[handle], episode.open_transitions[handle]
    transition.next_switch, transition.tau = next_switch, world.tick - transition.tick
    transition.delay_after = _delay(episode, handle)
    transition.team_delay_gain -= _team_delay(episode)
    transition.team_arrivals = world.arrived - transition.team_arrivals
    transition.terminal = train.state == TrainState.DONE
    transition.truncated = next_switch < 0 and not transition.terminal
    transition.deadlocked = train.stuck and train.node >= 0
    episode.closed_transitions[episode.closed_count] = transition
    episode.closed_count += 1
    transition.train = -1
