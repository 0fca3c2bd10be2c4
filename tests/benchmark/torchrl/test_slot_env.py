from pathlib import Path

import numpy as np
import pytest
import torch
from experiments import always_stop
from railways import busy, classic
from runs import run
from torchrl.collectors import Collector
from torchrl.envs import SerialEnv, check_env_specs

from switchfl import ParallelSwitchEnv
from switchfl.observer import DistanceObserver
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.torchrl import (
    Rewards,
    SlotEnv,
    learning_rewards,
    pettingzoo_env,
    random_policy,
    read_transitions,
    slot_env,
)


@pytest.mark.parametrize("layout", ["per_train", "per_switch"])
def test_passes_the_spec_check_on_a_mix_of_maps(layout):
    env = SlotEnv([classic()[0], busy(0)], 3, layout=layout, neighbours=2, neighbour_sets=True)
    check_env_specs(env)
    slots = env.rollout(20, random_policy)[0, -1][env.group]
    slot, place = (slots["neighbours"] >= 0).nonzero()[0]
    assert torch.equal(
        slots["neighbour_observations"][slot, place], slots["observation"][slots["neighbours"][slot, place]]
    )


def test_it_plays_as_the_pettingzoo_env_and_finished_worlds_stay_put():
    torch.manual_seed(0)
    scenarios = [*classic()[:2], busy(0)]
    env = SlotEnv(scenarios, 3)
    episodes = env.rollout(2000, random_policy, break_when_any_done=False, break_when_all_done=True)
    for scenario, steps, simulation in zip(scenarios, episodes, env.slots.simulations, strict=True):
        twin = ParallelSwitchEnv(scenario, rewards=learning_rewards())
        twin.reset()
        for step in steps:
            after, actions = step["next", "trains"], step["trains", "action"].tolist()
            seen, rewards, terminations, truncations, _ = twin.step(
                dict(zip(twin.possible_agents, actions, strict=False))
            )
            for agent, slot in ((agent, twin.possible_agents.index(agent)) for agent in rewards):
                assert np.array_equal(seen[agent]["observation"], after["observation"][slot])
                assert (rewards[agent], terminations[agent] or truncations[agent]) == (
                    after["reward"][slot],
                    after["done"][slot],
                )
            assert step["next", "reward"].item() == pytest.approx(sum(rewards.values()), abs=1e-5)
            if step["next", "done"]:
                break
        assert not twin.agents and twin.outcome() == simulation.outcome()
        assert step["next", "score"].item() == pytest.approx(twin.outcome()["score"])


@pytest.mark.parametrize(("rewards", "ending"), [(Rewards(), "truncated"), (Rewards(kind="arrival"), "terminated")])
def test_the_horizon_is_terminal_if_the_rewards_pay_for_it(rewards, ending):
    env = SlotEnv(classic()[0], 1, rewards=rewards, departures="signalled")
    episode = env.rollout(500, always_stop)
    assert [name for name in ("terminated", "truncated") if episode["next", name][0, -1]] == [ending]


@pytest.mark.parametrize(
    "make", [lambda: slot_env("classic", num_envs=2, scenarios=4), lambda: pettingzoo_env("classic", scenarios=4)]
)
def test_a_collector_steps_on_after_a_new_seed(make):
    def first_tick(seed):
        env.set_seed(seed)
        return torch.cat([env.reset()[group, "observation"].flatten() for group in env.group_map for _ in range(3)])

    collector = Collector(env := make(), random_policy, frames_per_batch=40, total_frames=80)
    batches = iter(collector)
    last = next(batches)[..., -1]["next"].clone()
    collector.set_seed(5)
    after = next(batches)[..., 0]
    assert all(torch.equal(after[group, "observation"], last[group, "observation"]) for group in env.group_map)
    assert torch.equal(first_tick(1), first_tick(1))
    assert not torch.equal(first_tick(1), first_tick(2))


def test_the_per_switch_env_stays_put_when_told_not_to_step():
    env = pettingzoo_env("classic", scenarios=1)
    now = random_policy(env.reset())
    decisions = env.simulation.episode.decisions
    assert not env.step(now.set("_step", torch.tensor(False)))["next", "done"]
    assert env.simulation.episode.decisions == decisions
    both = SerialEnv(2, lambda: pettingzoo_env("classic", scenarios=4, skip_forced=True))
    both.step(random_policy(both.reset()).set("_step", torch.tensor([False, True])))
    assert [each.episode.choices for each in both.simulation] == [0, 1]


def test_a_result_reads_as_a_data_set(tmp_path):
    episodes = run(tmp_path, "router=shortest_path", "split=training", "workers=1").result.episodes
    data = read_transitions(tmp_path, DistanceObserver(), Rewards(kind="arrival", stop_penalty=0))
    assert data["episode"].bincount().tolist() == [each.choices for each in episodes]
    assert data["next", "reward"].sum() == sum(each.delivered for each in episodes)
    went = data[data["action"] < 2]
    nearest = torch.where(went["action_mask"][:, :2], went["observation"], torch.inf).min(-1).values
    assert torch.equal(went["observation"].gather(1, went["action"][:, None])[:, 0], nearest)
    goes_on = ~data["next", "done"][:-1, 0]
    assert torch.equal(data["next", "observation"][:-1][goes_on], data["observation"][1:][goes_on])


def test_a_flatland_policys_result_is_no_data_set():
    with pytest.raises(UserError, match="no choices of switches"):
        read_transitions(Path(__file__).parents[3] / "leaderboard/classic/v1/official_heuristic")
