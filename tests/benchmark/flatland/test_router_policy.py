"""Routers as policies of stock Flatland."""

import dataclasses
import zlib

import numba
import numpy as np
import pytest
from flatland.envs.persistence import RailEnvPersister
from flatland.evaluators.trajectory_evaluator import evaluate_trajectory
from flatland.trajectories.policy_runner import generate_trajectory_from_policy
from flatland.trajectories.trajectories import Trajectory
from own_routers import NearestBatch, Samples, SamplesRows, nearest_global
from railways import busy, classic, delayed, tangle, with_stock_delays
from saved_envs import SAMPLES

from switchfl import Hold, Scenario
from switchfl.bridge.delays import DRAWN_ANEW
from switchfl.bridge.export import Mirror
from switchfl.bridge.referee import referee
from switchfl.engine.network import network_of
from switchfl.scenario import DEFAULT_SCORE, ECML_2026
from switchfl.simulation import Simulation
from switchfl.utils.build_env import build_rail_env
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.flatland import RouterPolicy
from switchfl_benchmark.routers.configs import router_config
from switchfl_benchmark.routers.interface import Briefing
from switchfl_benchmark.routers.loading import LoadedRouter
from switchfl_benchmark.runner.episodes import drive
from switchfl_benchmark.runner.randomness import router_seed
from switchfl_benchmark.suites.frozen import EpisodeKey

ECML_FILES = SAMPLES.parent / "ecml-files"
GIVEN = "switchfl_benchmark.flatland.router_policy.given_router"


def ask(policy, env):
    return policy.act_many(env.get_agent_handles(), [env] * len(env.agents))


def actions_in(env, policy, step=None):
    rows = []
    while not env.dones["__all__"]:
        actions = ask(policy, env)
        (step or env.step)(actions)
        rows.append([action.value for action in actions.values()])
    return rows


def run(router, scenario, departures="signalled", seed=0):
    """The episode as `switchfl run` plays it."""
    config = router_config(router) if isinstance(router, str) else {"_target_": GIVEN, "router": router}
    loaded, key = LoadedRouter(config), EpisodeKey(task="any", index=0, scenario=scenario.content_hash)
    briefing = Briefing(key.task, network_of(scenario), departures, router_seed(seed, key))
    simulation = Simulation([scenario], departures, loaded.observer, keep_train_actions=True)
    player = loaded.for_episodes([briefing])
    simulation.set_hold(loaded.hold_of(player))
    drive(player, loaded.observer, [simulation], [briefing])
    return simulation


@numba.njit
def tosses(observation, mask):
    exit = np.random.randint(2)  # noqa: NPY002
    return exit if mask[exit] else 2


class HashesItsView:
    """Any difference in what it is shown changes its actions."""

    observer, hold = "distance", Hold(3, 2)

    def __init__(self, layout):
        self.layout = layout

    def all_slots(self, view, rngs):
        rng = np.random.default_rng(
            [zlib.crc32(view.observations.tobytes() + view.masks.tobytes()), rngs[0].integers(9)]
        )
        return rng.choice(3, view.masks.shape[:2], p=[0.45, 0.45, 0.1])


KINDS = {
    "compiled": "random",
    "with memory": "lookahead",
    "planner": "planner",
    "jitted": tosses,
    "global": nearest_global,
    "briefed": Samples(),
    "batch": NearestBatch(),
    "batch with rngs": SamplesRows(4),
    "per train": HashesItsView("per_train"),
    "per switch": HashesItsView("per_switch"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_router_plays_the_episodes_of_a_run(kind):
    scenarios = [classic()[0], *(delayed(tangle(seed), seed) for seed in range(12))]
    scenarios += [delayed(busy(0), 0)] * (kind in ("planner", "with memory"))
    for departures, some in (("automatic", scenarios[::2]), ("signalled", scenarios[1::2])):
        policy = RouterPolicy(KINDS[kind], departures=departures, seed=3)
        for scenario in some:
            expected = run(KINDS[kind], scenario, departures, seed=3).train_actions.tolist()
            assert actions_in(scenario.to_rail_env(), policy) == expected


def test_it_learns_of_a_disruption_when_it_strikes():
    calm = classic()[0]
    broken = dataclasses.replace(calm, breakdowns=[(25, handle, 10) for handle in range(len(calm.trains))])
    envs = calm.to_rail_env(), broken.to_rail_env()
    envs[1].random_seed = envs[0].random_seed
    policy = RouterPolicy("planner", iterations=50)
    unaware, surprised = (actions_in(env, policy) for env in envs)
    assert unaware[:25] == surprised[:25]
    assert unaware[25:] != surprised[25:]
    fed = Mirror(broken)
    fed.env.random_seed = envs[0].random_seed
    assert actions_in(fed.env, policy, fed.step) == surprised


def test_misuse_is_explained():
    policy, env = RouterPolicy("shortest_path"), classic()[0].to_rail_env()
    with pytest.raises(UserError, match="observes a bool; use the observation builder"):
        policy.act_many([0], {0: True})
    env.step(ask(policy, env))
    assert ask(policy, env) == ask(policy, env)
    with pytest.raises(UserError, match="cannot take over at tick 1"):
        ask(RouterPolicy("shortest_path"), env)
    with pytest.raises(UserError, match="other actions than RouterPolicy's"):
        actions_in(env, policy, lambda actions: env.step({}))
    with pytest.raises(UserError, match="there is no router 'planer'; choose from"):
        RouterPolicy("planer")
    with pytest.raises(ValueError, match="cannot take action 7"):
        actions_in(classic()[0].to_rail_env(), RouterPolicy(lambda observation, mask: 7))


@pytest.mark.parametrize(
    "builder", ["switchfl_benchmark.flatland.RouterObservation", "flatland.envs.observations.FullEnvObservation"]
)
def test_flatlands_commands_run_it_under_flatlands_own_delays(tmp_path, builder):
    env = with_stock_delays(build_rail_env(30, 30, 3, 3, seed=0, line_length=3), rate=0.5)
    env.reset(random_seed=1)
    RailEnvPersister.save(env, tmp_path / "env.pkl")
    shared = ["--data-dir", str(tmp_path), "--ep-id", "one", "--rewards", "flatland.envs.rewards.ECML2026Rewards"]
    own = ["--policy", "switchfl_benchmark.flatland.RouterPolicy", "--obs-builder", builder, "--snapshot-interval", "0"]
    generate_trajectory_from_policy([*shared, *own, "--env-path", str(tmp_path / "env.pkl")], standalone_mode=False)
    evaluate_trajectory(shared, standalone_mode=False)
    trajectory = Trajectory.load_existing(tmp_path, "one")
    assert trajectory.trains_arrived_lookup()["success_rate"] > 0.5
    assert any(info["malfunction"] for info in trajectory.trains_rewards_dones_infos["info"])


@pytest.mark.skipif(not ECML_FILES.is_dir(), reason="the competition's files are not here")
@pytest.mark.parametrize("score", [DEFAULT_SCORE, ECML_2026], ids=["default", "ecml2026"])
def test_stock_flatland_agrees_on_a_starter_kit_file(score):
    scenario = Scenario.load(ECML_FILES / "24_scene_1_ll-4_a-25.pkl").with_score(score)
    assert DRAWN_ANEW in scenario.notes
    simulation = run("lookahead", scenario)
    ours, refereed = simulation.outcome(), referee(scenario, simulation.train_actions)
    assert (refereed.score, refereed.delivered) == (ours.score, ours.delivered)
    assert ours.delivered > 0
