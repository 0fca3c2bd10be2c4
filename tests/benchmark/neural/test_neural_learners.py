import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf
from railways import busy, classic
from runs import run, switchfl

from switchfl import Hold, VectorSwitchEnv, rollout
from switchfl.simulation import Simulation
from switchfl.simulation.holding import LEARNING_HOLD
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.learners.learner import TrainingSet
from switchfl_benchmark.learners.loading import load_learner
from switchfl_benchmark.neural.experience import Collector, lambda_returns
from switchfl_benchmark.routers.checkpoint import Checkpoint, find
from switchfl_benchmark.routers.learned import trained_router
from switchfl_benchmark.routers.network import Layers, best_action
from switchfl_benchmark.routers.preset import preset, preset_checkpoint
from switchfl_benchmark.suites import load_suite

NAMES = ["ippo", "mappo", "iql", "dispatcher"]
UNSEEN = [busy(seed) for seed in range(12, 24)]


def learner(name, *overrides, **course):
    with initialize_config_module("switchfl_conf", version_base="1.3"):
        config = compose("train", [f"learner={name}", "learner.trains=120", "learner.minibatch=128", *overrides])
    _, make, settings = load_learner(OmegaConf.to_container(config.learner))
    tasks = {"busy": [busy(seed) for seed in range(12)], "demo": classic()}
    return make(TrainingSet(tasks, "signalled", **{"hold": LEARNING_HOLD} | course), **settings)


def trained(each, steps):
    for step in steps:
        each.step(np.random.default_rng(step), 0.3)
    return each


def choices(router, scenario):
    simulation = Simulation([scenario], "signalled", router.observer, keep_choices=True)
    router.play(simulation)
    return simulation.choices.tolist()


@pytest.mark.parametrize("name", NAMES[:3])
def test_only_the_seed_decides_the_weights(name):
    states = torch.get_rng_state(), random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    straight, resumed = trained(learner(name), range(2)), learner(name, threads=2)
    assert torch.equal(states[0], torch.get_rng_state())
    assert states[1:] == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002
    resumed.restore(trained(learner(name, threads=2), [0]).state())
    np.testing.assert_equal(trained(resumed, [1]).state(), straight.state())
    assert not np.array_equal(
        straight.weights()["weight0"], trained(learner(name, seed=1), range(2)).weights()["weight0"]
    )


@pytest.mark.parametrize(("name", "network"), [("ippo", "exits"), ("mappo", "mlp"), ("iql", "exits")])
def test_it_passes_shortest_path_from_random_weights(name, network):
    each = learner(name, f"network={network}")
    shortest = rollout(UNSEEN, "shortest_path", departures="signalled").delivered.sum()
    assert each.play(UNSEEN).delivered.sum() < shortest < trained(each, range(40)).play(UNSEEN).delivered.sum()


@pytest.mark.parametrize("cells", ["[]", "[5]", "[64,64]", "[130,20,7]"])
@pytest.mark.parametrize("network", ["mlp", "exits"])
def test_the_compiled_network_acts_as_the_torch_one(network, cells):
    each = trained(learner("ippo", f"network={network}", f"learner.network.cells={cells}"), range(3))
    assert each.network == network
    simulation, rng = Simulation([busy(0)], "signalled", each.observer), np.random.default_rng(0)
    compiled, taken = Layers.of(each.weights(), each.observer).network(simulation.world.dice), set()
    simulation.reset()
    while not simulation.over:
        seen, mask = simulation.observation, simulation.mask
        scores = each.policy(torch.tensor(seen)[None], torch.tensor(mask)[None])[0].detach().numpy()
        taken.add(action := best_action(seen, mask, compiled))
        np.testing.assert_allclose(compiled.scores[mask], scores[mask], atol=1e-5)
        assert scores[action] >= scores.max() - 1e-6  # two exits that look alike tie, up to torch's rounding
        simulation.act(rng.choice(np.flatnonzero(mask)))
    assert len(taken) > 1


def test_the_exits_network_treats_both_exits_alike():
    each = learner("ippo", "network=exits")
    seen, masks = torch.rand(5, each.observer.size), torch.ones(5, 3, dtype=torch.bool)
    scores, mirrored = each.policy(seen, masks), each.policy(seen[:, each.policy.exchanged], masks)
    torch.testing.assert_close(scores, mirrored[:, [1, 0, 2]])
    assert (scores[:, 0] != scores[:, 1]).all()


def test_experience_is_what_the_vector_env_gives_for_the_same_actions():
    each = learner("ippo")
    rewards, crowded = each.settings.rewards, busy(1)
    collector = Collector(each.course, each.observer, rewards)
    played = collector.collect(Layers.of(each.weights(), each.observer), [crowded], np.random.default_rng(0))
    options = {"observer": each.observer, "departures": "signalled", "hold": LEARNING_HOLD}
    env = VectorSwitchEnv(crowded, reward=rewards.kind, stop_penalty=rewards.stop_penalty, **options)
    (seen, info), latest = env.reset(), {}
    for row, action in enumerate(played.actions):
        np.testing.assert_array_equal(played.seen[row, : each.observer.size], seen[0])
        latest[info["train"][0]] = row
        seen, *_, info = env.step([action])
        closed = info["transitions"]
        for train, onward, tau, paid in zip(
            closed.train, closed.next_switch, closed.tau, rewards(closed, 12, crowded.horizon), strict=True
        ):
            opened = latest[train]
            assert (played.taus[opened], played.rewards[opened]) == (tau, pytest.approx(paid, abs=1e-6))
            assert played.onward[opened] == (row + 1 - opened if onward >= 0 else 0)
    assert info["outcomes"] == played.outcomes
    chances = each.policy(torch.tensor(played.seen[:, : each.observer.size]), torch.tensor(played.masks)).softmax(1)
    np.testing.assert_allclose(played.chances, chances.detach()[range(len(chances)), played.actions], atol=1e-5)
    assert np.mean(played.actions == 2) == pytest.approx(chances[:, 2].mean().item(), abs=0.08)


def test_episodes_that_are_collected_together_are_each_paid_by_their_own_scenario():
    each, scenarios = learner("mappo", "learner.rewards.team_share=0.5"), [busy(0), classic()[0], busy(1)]
    collector = Collector(each.course, each.observer, each.settings.rewards, with_summary=True)
    layers, rng = Layers.of(each.weights(), each.observer), np.random.default_rng(0)
    together = collector.collect(layers, scenarios, np.random.default_rng(0))
    alone = [collector.collect(layers, [scenario], rng) for scenario in scenarios]
    for column, parts in zip(together, zip(*alone, strict=True), strict=True):
        np.testing.assert_array_equal(column, np.concatenate(parts))
    assert together.seen[:, each.observer.size :].any(axis=1).all()


def test_returns_run_along_each_trains_own_choices():
    rewards, discounts, values = np.float32([[1, 10, 2, 20, 4], [0.5, 1, 0.25, 1, 1], [0, 0, 8, 16, 32]])
    returns = lambda_returns(rewards, discounts, np.int32([2, 2, 2, 0, 0]), values, 0.75)
    third = 2 + 0.25 * (0.25 * 32 + 0.75 * 4)
    assert returns.tolist() == [1 + 0.5 * (0.25 * 8 + 0.75 * third), 10 + 0.25 * 16 + 0.75 * 20, third, 20, 4]


@pytest.mark.parametrize("start", ["preset", "evolved"])
def test_an_exit_scorer_is_a_warm_start_that_plays_as_it_did(start):
    checkpoint = preset_checkpoint() if start == "preset" else Checkpoint.load(find(start))
    scorer = preset() if start == "preset" else trained_router(start)
    assert choices(learner("ippo", warm_start=checkpoint).router(), busy(0)) == choices(scorer, busy(0))


@pytest.mark.parametrize("sampled", [False, True])
def test_a_checkpoint_plays_as_it_did_on_validation_and_is_a_warm_start(tmp_path, sampled):
    options = ["learner.trains=60", f"learner.sampled={sampled}", "network=mlp", "hold=[5,2]", "iterations=2"]
    sizes = ["training_scenarios=2", "validation_scenarios=3", "workers=1", f"out={tmp_path}"]
    assert switchfl("train", "learner=mappo", "suite=classic", *options, *sizes).code == 0
    (file,) = tmp_path.rglob("best.safetensors")
    checkpoint, router = Checkpoint.load(file), trained_router("mappo", str(file))
    assert (checkpoint.training.sampled, checkpoint.training.network, router.hold) == (sampled, "mlp", Hold(5, 2))
    validation = load_suite("classic").validation_scenarios("demo", range(3))
    assert rollout(validation, router).score.mean() == checkpoint.training.validation["score"]
    assert (rollout(validation, router) != rollout(validation, router, seed=1)).any() == sampled
    assert "delivered/demo" in file.with_name("curves.csv").read_text().splitlines()[0].split(",")
    np.testing.assert_equal(learner("ippo", seed=5, warm_start=checkpoint).weights(), checkpoint.arrays)
    result = run(tmp_path / "result", "router=mappo", f"router.checkpoint={file}", "workers=1").result
    assert (result.router.track, result.router.observer) == ("local", "dispatch")


@pytest.mark.parametrize(
    ("overrides", "course", "message"),
    [
        ([], {"device": "abacus"}, "cannot use the device 'abacus'"),
        (["learner.rewards.team_share=2"], {}, r"rewards\.team_share"),
        (["+learner.worlds=8"], {}, "no option or field 'worlds'"),
        (["learner.observer=lookahead"], {}, "blocking_toll needs the dispatch observer"),
        (["learner.observer=standard"], {}, "features in pairs.*network=mlp"),
        (["learner.observer=world"], {}, "gives a vector"),
        ([], {"warm_start": Checkpoint.load(find("q_routing"))}, "is from 'q_routing', which has no such network"),
    ],
)
def test_settings_that_cannot_work_are_explained(overrides, course, message):
    with pytest.raises(UserError, match=message):
        learner("ippo", *overrides, **course)


@pytest.mark.parametrize("name", NAMES)
def test_the_shipped_weights_come_from_the_default_settings_and_beat_the_preset(name):
    router = trained_router(name)
    with initialize_config_module("switchfl_conf", version_base="1.3"):
        config = compose("train", [f"learner={name}"])
    training = router.checkpoint.training
    assert training.settings == load_learner(OmegaConf.to_container(config.learner))[2]
    assert (training.iterations, training.training_scenarios) == (config.iterations, config.training_scenarios)
    assert (training.seed, training.warm_start, training.hold, len(training.tasks)) == (0, None, LEARNING_HOLD, 15)
    scenarios = load_suite("flatland3").validation_scenarios("stage_04", range(4), workers=1)
    assert rollout(scenarios, router).delivered.sum() > rollout(scenarios, preset()).delivered.sum()


def test_without_torch_the_routers_load_and_training_names_the_extra(tmp_path):
    script = """
import sys
sys.modules["torch"] = None
from switchfl_benchmark.cli import main
from switchfl_benchmark.routers.learned import trained_router
trained_router("ippo")
sys.exit(main(["train", "learner=ippo"]) + main(["benchmarl"]))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 4
    assert ["switchfl[torch]" in line for line in done.stderr.splitlines()] == [True, True]
