import numpy as np
import pytest
from railways import classic

from switchfl import ASyncSwitchEnv
from switchfl.baselines import random_policy, shortest_path_policy
from switchfl.core import SwitchCore, arrival_bonus, truncation_penalty


def transitions_of(number, policy=shortest_path_policy, **options):
    core = SwitchCore(env := ASyncSwitchEnv(classic()[number]), **options)
    decision, closed = core.reset(seed=0), []
    while decision is not None:
        decision, transitions = core.act(policy(env, decision.switch, decision.train, decision.mask))
        closed += transitions
    with pytest.raises(RuntimeError, match="over"):
        core.act(4)
    return closed


def test_the_next_state_is_the_trains_next_decision():
    closed = transitions_of(2)
    starts = {(each.train, each.t): each for each in closed}
    for each in closed:
        following = starts.get((each.train, each.t + each.tau))
        assert (following is None) == (each.terminal or each.truncated) == (each.next_obs is None)
        if following:
            assert each.next_obs is following.obs and each.next_mask is following.mask
    assert sum(each.truncated and each.deadlocked for each in closed) == 4


def test_only_an_unforced_stop_is_penalised():
    plain, penalised = (
        transitions_of(0, random_policy(np.random.default_rng(1)), **options) for options in ({"stop_penalty": 0}, {})
    )
    for before, after in zip(plain, penalised, strict=True):
        unforced = after.action == len(after.mask) - 1 and after.mask[:-1].any()
        assert (before.reward - after.reward, before.team_reward) == (1300 * unforced, after.team_reward)
    assert {each.reward for each in plain if each.action == len(each.mask) - 1} == {-1}


def test_the_arrival_reward_counts_trains():
    closed = transitions_of(0, reward="arrival")
    arrivals = [each.t + each.tau for each in closed if each.terminal]
    assert [each.reward for each in closed] == [each.terminal for each in closed]
    assert all(each.team_reward == sum(each.t < tick <= each.t + each.tau for tick in arrivals) for each in closed)
    with pytest.raises(ValueError, match="delay, arrival"):
        transitions_of(0, reward="speed")


@pytest.mark.parametrize(
    ("number", "term", "added"),
    [
        (5, arrival_bonus(10), 60),
        (5, arrival_bonus(10, on_time_only=True), 50),
        (2, truncation_penalty(5), -20),
        (0, lambda ctx: ctx.decision.mask[ctx.action], 53),
    ],
)
def test_terms_are_added_to_the_own_reward_alone(number, term, added):
    plain, shaped = transitions_of(number), transitions_of(number, reward_terms=[term])
    assert sum(each.reward for each in shaped) - sum(each.reward for each in plain) == added
    assert [each.team_reward for each in shaped] == [each.team_reward for each in plain]
