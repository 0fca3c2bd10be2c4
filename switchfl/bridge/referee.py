"""Checks an episode against stock Flatland, tick for tick."""

import math

import numpy as np

from ..engine.episode import load
from ..engine.setup import setup_of
from ..engine.state import TrainAction, TrainState
from ..engine.tick import step_trains
from ..scenario import Scenario
from ..simulation import Simulation
from ..simulation.direct import obey
from . import flatland_compat as flatland


class Disagreement(AssertionError):
    """Stock Flatland and the engine played the same actions differently."""


def referee(scenario: Scenario, train_actions: np.ndarray) -> np.record:
    """Play Flatland actions (ticks x trains) in the engine and in stock Flatland, side by side.

    Raises `Disagreement` on any difference in a train's position, state or arrival, or in the score.
    Returns the engine's outcome, whose signalling figures are empty. Actions past the end are ignored.
    """
    train_actions = np.asarray(train_actions)
    if train_actions.shape[1:] != (len(scenario.trains),) or not np.isin(train_actions, list(TrainAction)).all():
        raise ValueError(f"train_actions must have a row for each tick, of {len(scenario.trains)} actions from 0 to 4")
    env, simulation = scenario.to_rail_env(), Simulation([scenario])
    episode, world, trains = simulation.episode, simulation.world, simulation.world.trains
    load(episode, setup_of(scenario), 0)
    rewards = np.zeros(len(trains))
    for actions in train_actions.astype(np.int8):
        obey(world, actions)
        step_trains(episode)
        _, step_rewards, dones, _ = env.step(dict(enumerate(actions.tolist())))
        rewards += list(step_rewards.values())
        compare_trains(simulation, env)
        if dones["__all__"]:
            break
    else:
        raise Disagreement(f"the actions end at tick {world.tick}, before Flatland's episode does")
    outcome = simulation.outcome()
    score = env.rewards.normalize(*rewards, num_agents=len(trains), max_episode_steps=scenario.horizon)
    if not math.isclose(score, outcome.score, abs_tol=1e-12):
        raise Disagreement(f"Flatland scores {score}, the engine {outcome.score}")
    return outcome


def compare_trains(simulation: Simulation, env: flatland.RailEnv) -> None:
    """Raises `Disagreement` unless each train has the same place, state and arrival in both."""
    trains = simulation.world.trains
    ours = zip(simulation.places().tolist(), trains["state"].tolist(), trains["arrival"].tolist(), strict=True)
    for agent, ((row, column, heading), state, arrival) in zip(env.agents, ours, strict=True):
        engine = (((row, column), heading) if row >= 0 else None, state, arrival if arrival >= 0 else None)
        if engine != (agent.current_configuration, agent.state, agent.arrival_time):
            raise Disagreement(
                f"at tick {env._elapsed_steps}, Flatland has train {agent.handle} {agent.state.name} at "
                f"{agent.current_configuration}, the engine {TrainState(state).name} at {engine[0]}"
            )
