"""Plays an episode again from its log, with no router."""

import numpy as np

from switchfl import Scenario
from switchfl.compiled import kernel
from switchfl.engine.episode import act
from switchfl.engine.state import Episode
from switchfl.simulation import Simulation

from ..cli import UserError


class BadLog(UserError):
    """The log is no complete, legal episode on its scenario."""


def replay(scenario: Scenario, departures: str, choices: np.ndarray, keep_train_actions: bool = False) -> Simulation:
    """The finished simulation."""
    simulation = Simulation([scenario], departures, keep_train_actions=keep_train_actions)
    simulation.reset()
    taken = _follow(simulation.episode, choices)
    if taken < len(choices) and simulation.over:
        raise BadLog(f"the log is too long: the episode ends after {taken:,} of its {len(choices):,} choices")
    if taken < len(choices):
        raise BadLog(f"choice {taken:,} is a masked action: {simulation.refusal(int(choices[taken]))}")
    if not simulation.over:
        raise BadLog(f"the log is cut short: it ends at tick {simulation.world.tick}, before the episode does")
    return simulation


@kernel
def _follow(episode: Episode, choices: np.ndarray) -> int:
    """Returns how many of the choices the engine took."""
    for index in range(len(choices)):
        if not act(episode, int(choices[index])):
            return index
    return len(choices)
