"""The tasks in BenchMARL's own `Experiment` and `Benchmark`."""

import json

import numpy as np
import pytest
import torch
from benchmarl.algorithms import IppoConfig, QmixConfig
from benchmarl.benchmark import Benchmark
from benchmarl.environments import TaskClass
from benchmarl.experiment import Callback, Experiment
from benchmarl.models import CnnConfig, MlpConfig
from experiments import TINY, always_stop

from switchfl.simulation.holding import LEARNING_HOLD
from switchfl_benchmark.benchmarl import (
    BatchedTask,
    LogDelivered,
    PerSwitchTask,
    PerTrainTask,
    Rewards,
    algorithm_config,
    experiment_config,
    model_config,
)
from switchfl_benchmark.benchmarl.models import SkippingMlp
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.suites import shipped_suites

pytestmark = pytest.mark.filterwarnings("ignore:No episode terminated")
FEW = {"training_scenarios": 3, "validation_scenarios": 2}
LAYOUTS = [(PerTrainTask, "iql"), (PerSwitchTask, "vdn"), (BatchedTask, "semi_mdp_iql")]


class Keep(Callback):
    def on_batch_collected(self, batch):
        self.batch = batch

    def on_evaluation_end(self, rollouts):
        self.rollouts = rollouts


def settings(folder, **changes):
    return experiment_config(save_folder=folder, **TINY | {"max_n_frames": 60} | changes)


def experiment(task, algorithm, folder, model="mlp", critic="mlp", callbacks=None, **changes):
    models = [model_config(each) if isinstance(each, str) else each for each in (model, critic)]
    return Experiment(
        task, algorithm_config(algorithm), models[0], 0, settings(folder, **changes), models[1], callbacks
    )


@pytest.mark.parametrize("with_grad", [False, True])
def test_the_collecting_env_is_locked_so_that_torchrl_caches_its_keys(tmp_path, with_grad):
    task = PerTrainTask("classic", training_scenarios=2, validation_scenarios=2)
    made = experiment(task, "ippo", tmp_path, collect_with_grad=with_grad)
    env = made.rollout_env if with_grad else made.collector.env
    env.rollout(2)
    assert env.reset_keys is env.reset_keys


def test_every_shipped_task_is_a_task_class():
    pairs = [(name, task) for name, suite in shipped_suites().items() for task in suite.tasks]
    for layout, _ in LAYOUTS:
        tasks = [layout(*pair) for pair in pairs]
        assert all(isinstance(task, TaskClass) and task.config["hold"] == list(LEARNING_HOLD) for task in tasks)
        assert len({task.name for task in tasks}) == len(pairs) >= 24


@pytest.mark.parametrize(("layout", "algorithm"), LAYOUTS)
def test_evaluation_plays_each_validation_scenario_once(layout, algorithm, tmp_path):
    task, kept, delivered = layout("networks", ["small", "small_breakdowns"], **FEW), Keep(), LogDelivered()
    random = {"off_policy_init_random_frames": 60, "evaluation_deterministic_actions": False}
    run = experiment(task, algorithm, tmp_path, callbacks=[kept, delivered], **random)
    run.run()
    (group,) = run.group_map
    assert kept.batch[group, "action_mask"].gather(-1, kept.batch[group, "action"][..., None]).all()
    assert run.test_env.scenarios == task.scenarios("validation")
    assert not set(run.test_env.scenarios) & set(task.scenarios("training"))
    assert sorted(each["task"][0].item() for each in kept.rollouts) == [0, 0, 1, 1]
    assert all(each["next", "done"][-1] and each["next", "score"][-1] > 0 for each in kept.rollouts)
    assert [type(logger).__name__ for logger in run.logger.loggers] == ["CSVLogger"]
    (log,) = tmp_path.rglob("eval_delivered.csv")
    assert float(log.read_text().split(",")[1]) == pytest.approx(delivered.shares[0])


def test_a_benchmark_logs_and_ranks_by_trains_delivered(tmp_path):
    model = MlpConfig(num_cells=[8], layer_class=torch.nn.Linear, activation_class=torch.nn.Tanh)
    config = settings(tmp_path, max_n_frames=120, evaluation_deterministic_actions=False)
    algorithms = [IppoConfig.get_from_yaml(), QmixConfig.get_from_yaml()]
    Benchmark(algorithms, model, [PerTrainTask("classic", **FEW)], {0}, config).run_sequential()
    best = {}
    for path in tmp_path.rglob("*.json"):
        ((name, runs),) = json.loads(path.read_text())["switchfl"]["classic_demo"].items()
        steps = [runs["seed_0"][f"step_{number}"] for number in range(2)]
        assert all(step["return"] == step["delivered"] and len(step["score"]) == 2 for step in steps)
        best[name] = max(np.mean(step["delivered"]) for step in steps)
        assert runs["seed_0"]["absolute_metrics"]["return"] == [best[name]]
    assert best.keys() == {"ippo", "qmix"}
    pytest.importorskip("marl_eval")
    from benchmarl.eval_results import Plotting, get_raw_dict_from_multirun_folder

    matrices, _ = Plotting.create_matrices(
        Plotting.process_data(get_raw_dict_from_multirun_folder(tmp_path)), "switchfl"
    )
    assert {name: table.item() for name, table in matrices["mean_delivered"].items()} == pytest.approx(best)
    assert max(best, key=best.get) == max(best, key=matrices["mean_norm_return"].get)


def test_training_figures_are_logged_for_each_task(tmp_path):
    task = PerTrainTask("networks", ["small", "small_breakdowns"], **FEW)
    sizes = {"on_policy_collected_frames_per_batch": 720, "on_policy_minibatch_size": 720, "max_n_frames": 720}
    experiment(task, "ippo", tmp_path, evaluation=False, **sizes).run()
    logged = {path.stem.removeprefix("collection_delivered") for path in tmp_path.rglob("collection_delivered*")}
    assert logged == {"", "_small", "_small_breakdowns"}


def test_the_worlds_of_a_per_switch_task_differ_in_parallel_collection(tmp_path):
    kept = Keep()
    task = PerSwitchTask("classic", **FEW)
    experiment(task, "qmix", tmp_path, callbacks=[kept], parallel_collection=True, evaluation=False).run()
    assert len(kept.batch["switches", "observation"][:, 0].unique(dim=0)) == 3


@pytest.mark.parametrize(("layout", "algorithm"), LAYOUTS)
def test_a_task_takes_a_hold_and_a_reward_function(layout, algorithm, tmp_path):
    def play(hold):
        env = layout("classic", hold=hold, rewards=lambda closed, *_: closed.tau * 0 + 0.5, **FEW).get_env_fun(
            1, False, 0, "cpu"
        )()
        (group,) = env.group_map
        stops = env.rollout(5000, always_stop)
        assert stops["next", group, "reward"].any() and not (stops["next", group, "reward"] % 0.5).any()
        return stops.numel()

    assert play(20) < play(4) / 2


@pytest.mark.parametrize(("rewards", "bootstraps"), [(Rewards(), True), (Rewards(truncation_penalty=1), False)])
def test_bootstrapping_at_the_horizon_follows_the_rewards(rewards, bootstraps, tmp_path):
    run = experiment(BatchedTask("classic", rewards=rewards, **FEW), "semi_mdp_iql", tmp_path)
    assert run.algorithm.relinker.bootstrap_truncation == bootstraps


def test_the_skipping_mlp_gives_benchmarls_outputs_where_they_matter(tmp_path):
    run = experiment(PerTrainTask("classic", **FEW), "ippo", tmp_path)
    batch, loss = run.test_env.rollout(100, run.policy).exclude("next"), run.losses["trains"]
    chooses, finished = batch["trains", "action_mask"][..., :2].any(-1), batch["trains", "observation"][..., -5] == 1
    for network, matters in ((run.policy, chooses), (loss.critic_network, ~finished)):
        model = next(module for module in network.modules() if isinstance(module, SkippingMlp))
        ours, stock = (
            model(batch.copy())[model.out_key],
            super(SkippingMlp, model)._forward(batch.copy())[model.out_key],
        )
        torch.testing.assert_close(ours, stock * matters[..., None])
    assert chooses.any() and not chooses.all()


@pytest.mark.parametrize(
    ("layout", "algorithm", "model", "cause"),
    [
        (PerSwitchTask, "semi_mdp_ippo", "mlp", "need the batched layout"),
        (BatchedTask, "ippo", "mlp", "a stock algorithm would bootstrap"),
        (BatchedTask, "semi_mdp_ippo", "gru", "recurrent models"),
        (BatchedTask, "semi_mdp_iql", "deepsets", "has no neighbours"),
        (BatchedTask, "semi_mdp_iql", "pooled", "has no neighbours"),
        (PerTrainTask, "ippo", "deepsets", "model@critic_model=deepsets"),
        (PerTrainTask, "iql", CnnConfig.get_from_yaml(), "needs images"),
    ],
)
def test_what_does_not_fit_is_refused_at_the_start(layout, algorithm, model, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        experiment(layout("classic", **FEW), algorithm, tmp_path, model)


def test_a_recurrent_critic_needs_a_recurrent_policy(tmp_path):
    with pytest.raises(UserError, match="recurrent critic"):
        experiment(PerTrainTask("classic", **FEW), "isac", tmp_path, critic="gru")
