"""The engine against stock Flatland. `SWITCHFL_TEST_SCALE=30` plays over a million train-ticks."""

import os

import numpy as np
import pytest
from railways import busy, delayed, tangle, turns

from switchfl import ASyncSwitchEnv, Scenario
from switchfl.bridge.referee import Disagreement, referee

SCALE = int(os.environ.get("SWITCHFL_TEST_SCALE", "1"))
FAMILIES = [
    pytest.param(tangle, 60, id="tangled"),
    pytest.param(busy, 3, id="generated"),
    pytest.param(lambda seed: delayed(tangle(100 + seed), seed), 60, id="tangled-delayed"),
    pytest.param(lambda seed: delayed(busy(seed), seed), 2, id="generated-delayed"),
]


@pytest.mark.parametrize(("make", "count"), FAMILIES)
def test_raw_random_train_actions(make, count):
    delivered = train_ticks = 0
    for seed in range(count * SCALE):
        scenario, rng = make(seed), np.random.default_rng(seed)
        actions = rng.choice(5, (scenario.horizon, len(scenario.trains)), p=[0.15, 0.2, 0.35, 0.2, 0.1])
        outcome = referee(scenario, actions)
        delivered, train_ticks = delivered + outcome.delivered, train_ticks + outcome.ticks * outcome.trains
    print(f"{train_ticks:,} train-ticks")
    assert delivered > 0


@pytest.mark.parametrize("departures", ["automatic", "signalled"])
@pytest.mark.parametrize(("make", "count"), FAMILIES)
def test_switch_policies(make, count, departures):
    train_ticks = 0
    for seed in range(count * SCALE):
        env = ASyncSwitchEnv(make(seed), departures=departures)
        list(turns(env, seed))
        refereed, played = referee(env.scenario, env.train_actions), env.simulation.outcome()
        assert (refereed.score, refereed.delivered, refereed.ticks) == (played.score, played.delivered, played.ticks)
        arrivals = [-1 if agent.arrival_time is None else agent.arrival_time for agent in env.rail_env.agents]
        assert arrivals == env.arrival_times.tolist()
        train_ticks += played.ticks * played.trains
    print(f"{train_ticks:,} train-ticks")


def test_the_referee_notices_a_difference():
    scenario = busy(0)

    class Slowed(Scenario):
        def to_rail_env(self):
            env = scenario.to_rail_env()
            env.agents[0].earliest_departure += 1
            return env

    slowed = Slowed(scenario.grid, scenario.trains, scenario.horizon, scenario.level_free, scenario.breakdowns)
    with pytest.raises(Disagreement, match="train 0"):
        referee(slowed, np.full((scenario.horizon, len(scenario.trains)), 2))
