"""The private parts of BenchMARL and TorchRL that we use. After an upgrade, these tests say which one has moved."""

import ast
from pathlib import Path

import pytest
import torch
from benchmarl.experiment import Experiment
from benchmarl.models.common import Model
from experiments import TINY
from torchrl.envs import EnvBase
from torchrl.modules import MultiAgentMLP

import switchfl_benchmark
from switchfl_benchmark.benchmarl import PerTrainTask, algorithm_config, experiment_config, model_config
from switchfl_benchmark.benchmarl.internals import OpenExperiment, calling_experiment, with_recurrent_state
from switchfl_benchmark.torchrl import slot_env
from switchfl_benchmark.torchrl.internals import run_shared_network, skipped_step

PACKAGE = Path(switchfl_benchmark.__file__).parent
HOOKS = {"_reset", "_step", "_set_seed", "_forward"}


class Watching(PerTrainTask):
    def get_env_transforms(self, env):
        self.caller = id(calling_experiment())
        return super().get_env_transforms(env)


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = Watching("classic", training_scenarios=2, validation_scenarios=2)
    made = OpenExperiment(task, algorithm_config("iql"), model_config("gru"), 0, experiment_config("iql", **TINY))
    yield made
    made.collector.shutdown()


def test_a_task_finds_its_experiment(experiment):
    assert experiment.task.caller == id(experiment)
    assert calling_experiment() is None


def test_an_env_gets_the_entries_of_a_recurrent_policy(experiment):
    first = with_recurrent_state(experiment.task.validation_env(experiment), experiment).reset()
    assert first["is_init"].all()
    assert ("trains", "action") in experiment.policy(first)


def test_an_open_experiment_writes_only_where_and_when_it_is_told(experiment, tmp_path):
    assert experiment.logger is None and not list(tmp_path.iterdir())
    experiment.task = PerTrainTask("classic")  # BenchMARL pickles it, and cannot import a test's class
    experiment.start_logs(tmp_path / "logs")
    experiment.save()
    assert [path.name for path in tmp_path.iterdir()] == ["logs"]
    assert experiment.logger and (tmp_path / "logs" / "checkpoints" / "checkpoint_0.pt").is_file()


def test_an_update_changes_the_weights(experiment):
    batch = experiment.algorithm.process_batch("trains", next(iter(experiment.collector)))
    experiment.replay_buffers["trains"].extend(batch)
    before = torch.nn.utils.parameters_to_vector(experiment.policy.parameters()).clone()
    assert experiment.update("trains")["loss"].isfinite()
    assert not torch.equal(before, torch.nn.utils.parameters_to_vector(experiment.policy.parameters()))


def test_the_shared_network_gives_each_agents_output():
    mlp = MultiAgentMLP(4, 2, n_agents=3, centralized=False, share_params=True, num_cells=[8])
    inputs = torch.linspace(-1, 1, 24).view(2, 3, 4)
    assert torch.allclose(run_shared_network(mlp, inputs[:, 1]), mlp(inputs)[:, 1], atol=1e-6)


def test_a_skipped_step_shows_the_same_and_pays_nothing():
    env = slot_env("classic", num_envs=2, scenarios=2)
    skipped = skipped_step(env, first := env.reset())
    assert torch.equal(skipped["trains", "observation"], first["trains", "observation"])
    assert not skipped["trains", "reward"].any()


def private_names(path):
    """Those that a module uses, and those that it defines."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    used |= {node.name for node in nodes if isinstance(node, ast.alias)}
    defined = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    defined |= {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}
    return [{name for name in names if name[0] == "_" and name[:2] != "__"} for names in (used, defined)]


def test_no_other_module_uses_or_overrides_a_private_part():
    paths = [path for name in ("torchrl", "benchmarl") for path in (PACKAGE / name).glob("*.py")]
    names = {path: private_names(path) for path in paths if path.stem != "internals"}
    ours = set().union(*(defined for _, defined in names.values()))
    assert {name for used, _ in names.values() for name in used} - ours <= {"_replace", "_asdict"}
    stock = [EnvBase, Experiment, Model]
    assert {name for name in ours if any(hasattr(each, name) for each in stock)} == HOOKS
