"""All four interfaces give the same episode for the same choices."""

import numba
import numpy as np
import pytest
from railways import busy, classic, tangle

from switchfl import ASyncSwitchEnv, VectorSwitchEnv, rollout
from switchfl.core import SwitchCore
from switchfl.engine.state import STOP
from switchfl.observer import StandardObserver


class PaddedObserver(StandardObserver.__base__):
    """The standard observation in the vector env's layout."""

    size, function = StandardObserver.size, staticmethod(StandardObserver.function)


@numba.njit
def erratic(observation, mask):
    """Depends on every part of the observation."""
    pick = int((observation * np.arange(1, 19)).sum()) % 7
    if pick == 0 and observation[14:].max() == 0:
        return STOP
    return pick % 2 if mask[pick % 2] else 0 if mask[0] else 1


def switch_action(env):
    mask = env.simulation.mask
    action = erratic(env.decision.obs, mask) if mask[:STOP].any() else STOP
    return env.switch_action(action)


SCENARIOS = [*classic()[:3], *map(busy, range(2)), *map(tangle, range(60))]


@pytest.mark.parametrize("departures", ["automatic", "signalled"])
def test_same_outcomes_and_transitions(departures):
    rolled = rollout(SCENARIOS, erratic, departures=departures)
    vector_transitions, vector_outcomes = play_vector(rolled, departures)
    for number, scenario in enumerate(SCENARIOS):
        env = ASyncSwitchEnv(scenario, PaddedObserver(), departures=departures)
        env.reset()
        steps = 0
        while env.active_train is not None:
            env.step(switch_action(env))
            steps += 1
        assert env.simulation.outcome().item() == rolled[number].item()
        assert steps == rolled[number].decisions

        core = SwitchCore(skipping := ASyncSwitchEnv(scenario, PaddedObserver(), None, departures, skip_forced=True))
        decision, transitions = core.reset(), []
        while decision is not None:
            decision, closed = core.act(switch_action(skipping))
            transitions += closed
        assert np.array_equal(skipping.train_actions, env.train_actions)
        if rolled[number].choices:
            assert vector_outcomes[number] == rolled[number].item()
            assert vector_transitions[number] == [comparable(each, skipping) for each in transitions]


FIELDS = ("train", "t", "tau", "reward", "team_reward", "terminal", "truncated", "deadlocked")


def comparable(transition, env):
    next_obs = np.zeros(18) if transition.next_obs is None else transition.next_obs
    switches = env.switch_index[transition.switch], env.switch_index.get(transition.next_switch, -1)
    return (*(getattr(transition, name) for name in FIELDS), *switches, transition.obs.tolist(), next_obs.tolist())


def play_vector(rolled, departures):
    worlds = int((rolled.choices > 0).sum())
    env = VectorSwitchEnv(SCENARIOS, worlds, departures=departures, threads=2)
    observations, info = env.reset()
    scenario_of = info["scenario"].tolist()
    transitions, outcomes = {number: [] for number in scenario_of}, {}
    while len(outcomes) < worlds:
        actions = [erratic(*each) for each in zip(observations, info["action_mask"], strict=True)]
        observations, rewards, terminated, truncated, info = env.step(actions)
        closed = info["transitions"]
        assert rewards == pytest.approx(np.bincount(closed.world, closed.reward, worlds))
        columns = [closed[name].tolist() for name in (*FIELDS, "switch", "next_switch", "obs", "next_obs")]
        for world, episode, row in zip(closed.world, closed.episode, zip(*columns, strict=True), strict=True):
            if episode == 0:
                transitions[scenario_of[world]].append(row)
        for world, outcome in zip(np.flatnonzero(terminated | truncated), info["outcomes"], strict=True):
            assert terminated[world] == (outcome.delivered == outcome.trains)
            outcomes.setdefault(scenario_of[world], outcome.item())
    env.close()
    return transitions, outcomes
