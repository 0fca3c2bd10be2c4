import pytest
import torch
from railways import busy, classic
from torchrl.collectors import Collector
from torchrl.envs import EnvBase, StepCounter, check_env_specs

from switchfl.observer import DistanceObserver, Observer
from switchfl.observer.world_summary import SUMMARY
from switchfl.simulation.holding import LEARNING_HOLD
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.torchrl import GROUP, BatchedSwitchEnv, Rewards, batched_env, pettingzoo_env, random_policy


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("worlds", [1, 3])
def test_passes_the_spec_check(worlds):
    check_env_specs(batched_env("classic", num_envs=worlds, scenarios=4, state=True))


def test_both_streams_give_the_same_episodes_for_the_same_choices():
    options = {"scenarios": 3, "observer": DistanceObserver()}
    batched = batched_env("classic", num_envs=3, seed=None, rewards=Rewards(), hold=1, **options)
    per_switch = pettingzoo_env("classic", skip_forced=True, **options)
    rollouts = batched.rollout(400, break_when_any_done=False)
    for scenario, rows in zip(batched.scenarios, rollouts, strict=True):
        now = per_switch.reset(options={"scenario": scenario})
        for row in rows[: rows["next", "done"].nonzero()[0, 0] + 1]:
            (group,) = (name for name in per_switch.group_map if now[name, "mask"].any())
            slot = now[group, "mask"].nonzero().item()
            switch = per_switch.switches[row["decision", "switch"]]
            assert per_switch.group_map[group][slot] == switch.name
            assert torch.equal(now[group, "observation"][slot], row[GROUP, "observation"][0])
            own_actions = [per_switch.first_action, per_switch.first_action + 1, switch.stop_action]
            allowed = [own_actions[action] for action in row[GROUP, "action_mask"][0].nonzero()[:, 0]]
            assert now[group, "action_mask"][slot].nonzero()[:, 0].tolist() == allowed
            per_switch.rand_action(now)[group, "action"][slot] = own_actions[row[GROUP, "action"]]
            after = per_switch.step(now)["next"]
            assert sum(after[name, "reward"].sum() for name in per_switch.group_map) == row["next", GROUP, "reward"]
            assert all(after[name] == row["next", name] for name in ("done", "terminated", "truncated"))
            now = per_switch.step_mdp(now)
        assert row["next", "delivered"] == after[group, "info", "arrived_trains"][slot].mean()


def test_an_episodes_last_step_does_not_show_the_next_episode():
    rows = BatchedSwitchEnv(classic(), 2, state=True).rollout(400, break_when_any_done=False)
    ended = rows["next", "done"][:, :-1, 0]
    last, first = rows["next"][:, :-1][ended], rows[:, 1:][ended]
    assert len(last) > 1
    assert not last[GROUP, "observation"].any() and not last["state"].any()
    assert (last[GROUP, "action_mask"] == torch.tensor([False, False, True])).all()
    assert first[GROUP, "action_mask"][..., :2].any(-1).all()
    assert (first["decision", "episode"] == rows[:, :-1][ended]["decision", "episode"] + 1).all()


@pytest.mark.parametrize("worlds", [1, 5])
def test_stepping_with_resets_gives_what_torchrls_own_method_gives(worlds):
    ours, stock = (BatchedSwitchEnv(classic(), worlds, state=True) for _ in range(2))
    now, stock_now, endings = ours.reset(), stock.reset(), 0
    for step in range(300):
        added = random_policy(now.copy()).select((GROUP, "action"))
        added["memory", "steps"], added["decision", "note"] = torch.full((2, worlds), step + 1)
        if step % 7 == 3:
            added["_step"], added["next", "memory"] = torch.arange(worlds) % 2 == 0, torch.ones(worlds)
        stepped, now = ours.step_and_maybe_reset(now.update(added.clone()))
        stock_stepped, stock_now = EnvBase.step_and_maybe_reset(stock, stock_now.update(added))
        for got, expected in ((stepped, stock_stepped), (now, stock_now)):
            torch.testing.assert_close(got.to_dict(), expected.to_dict(), rtol=0, atol=0)
            assert got.device == expected.device and got[GROUP].shape == expected[GROUP].shape
        endings += stepped["next", "done"].sum()
        now.pop("_step", None), stock_now.pop("_step", None)
    assert endings >= 2 * worlds


def test_stepping_with_resets_heeds_a_subclass_and_keeps_names():
    class Counting(BatchedSwitchEnv):
        resets = 0

        def _reset(self, tensordict=None, **options):
            self.resets += 1
            return super()._reset(tensordict, **options)

    env = Counting(classic(), 1)
    endings = env.rollout(300, random_policy, break_when_any_done=False)["next", "done"][0, :-1].sum()
    assert env.resets == 1 + endings > 1
    env = BatchedSwitchEnv(classic(), 2)
    assert env.step_and_maybe_reset(random_policy(env.reset()).refine_names("world"))[1].names == ["world"]


def test_a_reset_in_mid_episode_moves_on_to_the_next_scenario():
    env = BatchedSwitchEnv(classic(), 2).append_transform(StepCounter(5))
    rows = env.rollout(12, random_policy, break_when_any_done=False)
    assert rows["decision", "episode"][0].tolist() == [0] * 5 + [1] * 5 + [2] * 2
    fresh = BatchedSwitchEnv(classic()[2:], 2).reset()
    assert torch.equal(rows[:, 5][GROUP, "observation"], fresh[GROUP, "observation"])
    assert (rows[:, 5]["transition", "step"] == -1).all()


def test_the_seed_decides_the_order_of_scenarios():
    env = BatchedSwitchEnv(classic(), 10)

    def first_observations(seed):
        env.set_seed(seed)
        return env.reset()[GROUP, "observation"]

    assert torch.equal(first_observations(1), first_observations(1))
    assert not torch.equal(first_observations(1), first_observations(2))


def test_a_collector_gets_only_allowed_actions():
    env = BatchedSwitchEnv([busy(0), classic()[0]], 4)
    collector = Collector(env, random_policy, frames_per_batch=800, total_frames=800)
    (batch,) = collector
    collector.shutdown()
    assert batch[GROUP, "action_mask"].gather(-1, batch[GROUP, "action"][..., None]).all()
    assert set(batch[GROUP, "action"].unique().tolist()) == {0, 1, 2}


def test_the_state_accounts_for_every_train():
    rows = BatchedSwitchEnv(busy(1), 1, state=True).rollout(300)[0]
    summary = dict(zip(SUMMARY, rows["state"][:, -len(SUMMARY) :].T, strict=True))
    torch.testing.assert_close(sum(summary[name] for name in SUMMARY[1:-1]), torch.ones(len(rows)))
    torch.testing.assert_close(summary["time_gone"], rows["decision", "tick"] / busy(1).horizon)
    assert summary["moving"].max() > 0 and summary["broken"].max() > 0


def test_mistakes_are_explained():
    env = BatchedSwitchEnv(classic(), 2)
    now = env.reset()
    now[GROUP, "action"] = torch.tensor([[2], [3]])
    with pytest.raises(ValueError, match=r"world 1: switch_.* cannot take action 3"):
        env.step(now)
    with pytest.raises(ValueError, match="at least 1"):
        BatchedSwitchEnv(classic(), 0)
    with pytest.raises(ValueError, match="team_share"):
        Rewards(team_share=2)


def test_by_default_a_stop_lasts_and_costs_no_stop_penalty():
    rows = batched_env("classic", num_envs=4, scenarios=4).rollout(300, random_policy, break_when_any_done=False)
    links = rows["next", "transition"].reshape(-1)
    worlds = torch.arange(4).repeat_interleave(300)
    stops = (links["next_step"] >= 0) & (rows[GROUP, "action"][worlds, links["step"], 0] == 2)
    assert links["tau"][stops].min() == LEARNING_HOLD.on_map
    assert -0.5 < links["reward"][stops].min() <= links["reward"][stops].max() < 0


def test_a_reward_function_of_ones_own_is_paid_and_checked():
    env = batched_env("classic", num_envs=2, scenarios=2, rewards=lambda closed, trains, horizons: closed.tau * trains)
    links = env.rollout(50, random_policy, break_when_any_done=False)["next", "transition"]
    assert links["tau"].any() and torch.equal(links["reward"], 6.0 * links["tau"])
    with pytest.raises(ValueError, match="finite numbers"):
        batched_env("classic", num_envs=2, scenarios=2, rewards=lambda *_: 1.0).rollout(5, random_policy)


def test_a_reward_function_says_what_its_transitions_hold():
    def as_given(closed, trains, horizons):
        return closed.reward

    as_given.kind = "arrival"
    env = batched_env("classic", num_envs=4, scenarios=4, rewards=as_given)
    links = env.rollout(200, random_policy, break_when_any_done=False)["next", "transition"]
    assert links["arrived"].any() and torch.equal(links["reward"] != 0, links["arrived"])


def test_every_row_carries_its_episodes_task():
    env = BatchedSwitchEnv({"quiet": classic()[:2], "busy": [busy(0)]}, 2, departures="automatic", seed=1)
    rows = env.rollout(1500, random_policy, break_when_any_done=False)
    assert env.tasks == ["quiet", "busy"] and torch.equal(rows["task"], rows["next", "task"])
    most_trains = [rows["decision", "train"][rows["task"] == task].max() + 1 for task in range(2)]
    assert most_trains[0] == 6 < most_trains[1]


def test_an_observer_may_be_named_but_not_written_in_python():
    class Clock(Observer):
        observation_space = observe = None

    assert batched_env("classic", num_envs=1, scenarios=1, observer="lookahead").observer.size == 65
    with pytest.raises(UserError, match="Clock is written in Python"):
        batched_env("classic", num_envs=1, scenarios=1, observer=Clock())
    with pytest.raises(UserError, match="blocking_toll needs the dispatch observer"):
        batched_env("classic", num_envs=1, scenarios=1, rewards=Rewards(blocking_toll=1))


def test_a_collector_goes_on_after_it_is_seeded():
    collector = Collector(BatchedSwitchEnv(classic(), 4), random_policy, frames_per_batch=40, total_frames=120)
    batches = iter(collector)
    next(batches)
    collector.set_seed(3)
    assert next(batches)["decision", "step"][0].tolist() == list(range(10, 20))
    collector.reset()
    first = BatchedSwitchEnv(classic(), 4, seed=3).reset()
    assert torch.equal(next(batches)[:, 0][GROUP, "observation"], first[GROUP, "observation"])
    collector.shutdown()


def test_a_world_that_is_not_stepped_stays_as_it_is():
    def first_open(now):
        return now.set((GROUP, "action"), now[GROUP, "action_mask"].int().argmax(-1))

    env = BatchedSwitchEnv(classic(), 3)
    rows = env.rollout(2000, first_open, break_when_any_done=False, break_when_all_done=True, trust_policy=True)
    assert rows["next", "done"][:, -1].all() and not rows["next", "done"][:, -2].all()
    after, second = env.reset(), BatchedSwitchEnv(classic()[3:], 3).reset()
    assert after["decision", "episode"].tolist() == [1, 1, 1]
    assert torch.equal(after[GROUP, "observation"], second[GROUP, "observation"])

    now = env.step_mdp(env.step(first_open(env.step_mdp(env.step(first_open(after))))))
    half = env.step(first_open(now.clone()).set("_step", torch.tensor([True, False, True])))["next"]
    assert (half["decision"][1] == now["decision"][1]).all() and half["transition", "step"][1] == -1
    assert half[GROUP, "reward"][1] == 0 and half["decision", "step"][0] == now["decision", "step"][0] + 1
