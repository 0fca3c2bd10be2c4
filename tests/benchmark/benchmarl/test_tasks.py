import pytest
import torch
from benchmarl.algorithms import IppoConfig, QmixConfig, VdnConfig
from benchmarl.environments import TaskClass
from benchmarl.experiment import Callback, Experiment
from benchmarl.models import GruConfig, MlpConfig

from switchfl.engine.state import STOP
from switchfl_benchmark.benchmarl import (
    BatchedTask,
    LogDelivered,
    PerSwitchTask,
    SemiMdpIppoConfig,
    experiment_config,
)
from switchfl_benchmark.cli import UserError, main
from switchfl_benchmark.suites import shipped_suites
from switchfl_benchmark.torchrl import GROUP

pytestmark = pytest.mark.filterwarnings("ignore:No episode terminated")
MODEL = MlpConfig(num_cells=[8], layer_class=torch.nn.Linear, activation_class=torch.nn.Tanh)
TINY = {
    "max_n_frames": 120,
    "evaluation_interval": 600,
    "evaluation_episodes": 1,
    "on_policy_minibatch_size": 30,
    "on_policy_n_minibatch_iters": 1,
    "off_policy_n_optimizer_steps": 2,
    "off_policy_train_batch_size": 16,
    "off_policy_memory_size": 120,
    **{f"{kind}_policy_collected_frames_per_batch": 60 for kind in ("on", "off")},
    **{f"{kind}_policy_n_envs_per_worker": 2 for kind in ("on", "off")},
}


class KeepBatch(Callback):
    def on_batch_collected(self, batch):
        self.batch = batch


def experiment(task, algorithm, folder, model=MODEL, callbacks=None, **settings):
    config = experiment_config(save_folder=folder, **TINY | settings)
    return Experiment(task, algorithm.get_from_yaml(), model, 0, config, callbacks=callbacks)


def test_every_shipped_task_is_a_task_class():
    pairs = [(name, task) for name, suite in shipped_suites().items() for task in suite.tasks]
    for layout in (BatchedTask, PerSwitchTask):
        tasks = [layout(*pair, observer="standard") for pair in pairs]
        assert all(isinstance(task, TaskClass) for task in tasks)
        assert len({task.name for task in tasks}) == len(pairs) >= 24


@pytest.mark.parametrize("algorithm", [QmixConfig, VdnConfig, IppoConfig])
def test_stock_algorithms_train_on_the_team_game(algorithm, tmp_path):
    kept = KeepBatch()
    task = PerSwitchTask("classic", observer="standard", training_scenarios=2)
    run = experiment(task, algorithm, tmp_path, callbacks=[kept], evaluation=False)
    before = [parameter.clone() for parameter in run.policy.parameters()]
    run.run()
    assert any((old != new).any() for old, new in zip(before, run.policy.parameters(), strict=True))
    switches, rewards = kept.batch[GROUP], kept.batch["next", GROUP, "reward"]
    assert switches.shape[-1] == 26
    assert (switches["action"][~switches["mask"]] == STOP).all()
    assert (rewards == rewards[..., :1, :]).all() and rewards.any()


@pytest.mark.parametrize(
    "task",
    [
        BatchedTask("classic", observer="standard", training_scenarios=3),
        PerSwitchTask("classic", observer="standard", training_scenarios=3),
        PerSwitchTask("flatland3", "stage_00", observer="standard"),
    ],
    ids=["batched", "per switch", "per switch with changing maps"],
)
def test_evaluation_meets_other_scenarios_than_training(task, tmp_path):
    run = experiment(task, IppoConfig, tmp_path)
    trained_on = task.get_env_fun(1, False, 0, "cpu")().scenarios
    assert run.test_env.scenarios and trained_on
    assert not {each.trains for each in run.test_env.scenarios} & {each.trains for each in trained_on}
    run.close()


def test_logging_is_local_and_shows_the_share_delivered(tmp_path):
    delivered, task = LogDelivered(), BatchedTask("classic", training_scenarios=2)
    run = experiment(
        task,
        SemiMdpIppoConfig,
        tmp_path,
        callbacks=[delivered],
        evaluation_episodes=4,
        evaluation_deterministic_actions=False,
    )
    run.run()
    assert [type(logger).__name__ for logger in run.logger.loggers] == ["CSVLogger"]
    (log,) = tmp_path.rglob("eval_delivered.csv")
    assert 0 < float(log.read_text().split(",")[1]) == delivered.shares[0] <= 1


def test_layouts_that_do_not_fit_are_explained(tmp_path):
    with pytest.raises(UserError, match="need the batched layout"):
        experiment(PerSwitchTask("classic", observer="standard", training_scenarios=1), SemiMdpIppoConfig, tmp_path)
    task = BatchedTask("classic", observer="standard", training_scenarios=1)
    with pytest.raises(UserError, match="recurrent models"):
        experiment(task, SemiMdpIppoConfig, tmp_path, GruConfig.get_from_yaml())


@pytest.mark.parametrize("algorithm", ["semi_mdp_mappo", "semi_mdp_iql", "vdn"])
def test_hydra_runs_any_algorithm(algorithm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = [f"experiment.{name}={value}" for name, value in (TINY | {"evaluation": False}).items()]
    options = [f"algorithm={algorithm}", "suite=networks", "tasks=[small]", "training_scenarios=2", "observer=standard"]
    assert main(["benchmarl", *options, "model.num_cells=[8]", "critic_model.num_cells=[8]", *settings]) == 0
    (frames,) = tmp_path.rglob(f"{algorithm.replace('_', '')}_networks_small_mlp*/scalars/counters_total_frames.csv")
    assert frames.read_text().split() == ["0,60.0", "1,120.0"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("layout=wide", "choose from batched"),
        ("tasks=[big]", "choose from demo"),
        ("tasks=demo", "tasks: Input should be a valid list"),
        ("training_scenarios=many", "training_scenarios: Input should be a valid integer"),
        ("validation_scenarios=0", "validation_scenarios: Input should be greater than 0"),
        ("rewards.team_share=3", "team_share"),
    ],
)
def test_wrong_options_get_one_line(option, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["benchmarl", option, "observer=standard"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
