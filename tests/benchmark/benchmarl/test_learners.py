import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf
from railways import busy, classic

from switchfl import rollout
from switchfl.engine.state import STOP
from switchfl.lookahead import SHARED, Exit
from switchfl_benchmark.cli import UserError, main
from switchfl_benchmark.learners.checkpoint import Checkpoint, find
from switchfl_benchmark.learners.learner import Course
from switchfl_benchmark.learners.loading import load_learner
from switchfl_benchmark.routers.exit_scorer import exit_scorer, trained_scorer
from switchfl_benchmark.suites import load_suite
from switchfl_benchmark.torchrl import GROUP, BatchedSwitchEnv, PolicyRouter

NAMES = ["ippo", "mappo", "iql"]
SMALL = {"worlds": 8, "steps": 32, "minibatch": 128}


def learner(name, seed=0, device="cpu", warm_start=None, **changes):
    with initialize_config_module("switchfl_conf", version_base="1.3"):
        found, make, settings = load_learner(OmegaConf.to_container(compose("train", [f"learner={name}"]).learner))
    assert found == name
    small = SMALL | ({"updates": 4, "memory": 1000} if name == "iql" else {})
    course = Course({"demo": classic()}, seed=seed, device=device, warm_start=warm_start)
    return make(course, **settings | small | changes)


def trained(name, steps=2, **options):
    each = learner(name, **options)
    for step in range(steps):
        each.step(np.random.default_rng(step), 0.5)
    return each


@pytest.mark.parametrize("name", NAMES)
def test_training_follows_its_seed_and_leaves_the_global_ones(name):
    states = torch.get_rng_state(), random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first = trained(name)
    assert torch.equal(states[0], torch.get_rng_state())
    assert states[1:] == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002
    np.testing.assert_equal(first.state(), trained(name).state())
    assert not np.array_equal(first.weights()["bypass"], trained(name, seed=1).weights()["bypass"])


@pytest.mark.parametrize("name", ["ippo", "iql"])
def test_a_restored_learner_acts_and_learns_on_from_the_saved_state(name):
    saved, resumed = trained(name), learner(name)
    resumed.restore(saved.state())
    np.testing.assert_equal(resumed.state(), saved.state())
    np.testing.assert_equal(resumed.weights(), saved.weights())
    resumed.step(np.random.default_rng(2), 0.5)
    counts = [key for key, count in saved.state().items() if key.endswith(".step") and count]
    assert counts and all(resumed.state()[key] > saved.state()[key] for key in counts)


@pytest.mark.parametrize("name", ["ippo", "iql"])
def test_the_compiled_router_acts_as_the_torch_policy_does(name):
    each, rng = learner(name), np.random.default_rng(0)
    weights = {key: array + rng.normal(0, 0.1, array.shape).astype(np.float32) for key, array in each.weights().items()}
    each._scorer.load_weights(weights)
    router = PolicyRouter(each.experiment.algorithm.get_policy_for_loss(GROUP))
    env = BatchedSwitchEnv(busy(0), 1, observer=each.observer, departures="signalled")

    def policy(now):
        actions = router.batch(now[GROUP, "observation"][:, 0].numpy(), now[GROUP, "action_mask"][:, 0].numpy())
        return now.set((GROUP, "action"), torch.tensor(actions)[:, None])

    episode = env.rollout(10_000, policy, trust_policy=True)
    (compiled,) = rollout(busy(0), exit_scorer(weights), departures="signalled")
    assert episode.shape[1] == compiled.choices
    assert 0 < (episode[GROUP, "action"] == STOP).sum() == compiled.unforced_stops


@pytest.mark.parametrize("name", NAMES)
def test_a_policy_that_always_stops_learns_to_move(name):
    changes = {"exploration": 0.8, "updates": 24, "memory": 10_000} if name == "iql" else {"minibatch": 512}
    each = learner(
        name, worlds=32, steps=64, learning_rate=0.02, rewards={"stop_penalty": 30, "per_horizon": True}, **changes
    )
    bypass = np.zeros_like(each.weights()["bypass"])
    bypass[:, SHARED + Exit.OPEN] = -0.01
    each._scorer.load_weights(each.weights() | {"bypass": bypass})
    assert each.play(classic()).delivered.sum() == 0
    for step in range(3):
        each.step(np.random.default_rng(step), 0.1)
    assert each.play(classic()).delivered.sum() >= 30


def test_train_writes_a_checkpoint_that_is_a_router_and_a_warm_start(tmp_path):
    small = [f"learner.{name}={value}" for name, value in SMALL.items()]
    sizes = ["iterations=2", "training_scenarios=2", "validation_scenarios=1", "threads=1"]
    assert main(["train", "learner=mappo", "suite=classic", f"output={tmp_path}", *small, *sizes]) == 0
    (file,) = tmp_path.rglob("best.safetensors")
    assert rollout(classic(), trained_scorer("mappo", str(file))).delivered.sum() > 0
    checkpoint = Checkpoint.load(file)
    np.testing.assert_equal(learner("ippo", seed=5, warm_start=checkpoint, units=3).weights(), checkpoint.arrays)


def test_settings_that_cannot_work_are_explained():
    with pytest.raises(UserError, match="cannot use the device 'abacus'"):
        learner("ippo", device="abacus")
    with pytest.raises(UserError, match=r"learner\.rewards: team_share"):
        learner("iql", rewards={"team_share": 2})
    with pytest.raises(UserError, match="is from 'q_routing', which has no such network"):
        learner("ippo", warm_start=Checkpoint.load(find("q_routing")))


@pytest.mark.parametrize("name", NAMES)
def test_the_shipped_weights_beat_shortest_path(name):
    scenarios = load_suite("flatland3").validation_scenarios("stage_02", range(4), workers=1)
    ours, shortest = (
        rollout(scenarios, router, departures="signalled").delivered.sum()
        for router in (trained_scorer(name), "shortest_path")
    )
    assert ours > shortest


def test_without_torch_the_routers_load_and_training_names_the_extra(tmp_path):
    script = """
import sys
sys.modules["torch"] = None
from switchfl_benchmark.cli import main
from switchfl_benchmark.routers.exit_scorer import trained_scorer
trained_scorer("ippo")
sys.exit(main(["train", "learner=ippo"]) + main(["benchmarl"]))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 4
    assert ["switchfl[torch]" in line for line in done.stderr.splitlines()] == [True, True]
