"""`switchfl benchmarl`, and the command that it prints."""

import csv
import json
import shlex

import numpy as np
import pytest
from benchmarl.hydra_config import reload_experiment_from_file
from experiments import OWN_LEARNING, TINY_OPTIONS, trained
from runs import refusal, switchfl

from switchfl_benchmark.benchmarl.learner import ExperimentLearner
from switchfl_benchmark.learners import curves
from switchfl_benchmark.results import open_result
from switchfl_benchmark.routers.checkpoint import BEST, Checkpoint

GREEDY = "experiment.evaluation_deterministic_actions=true"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(curves, "as_png", lambda *_: b"")


def evaluated(command, *options):
    finished = switchfl(*command, "workers=1", "out=result", "overwrite=true", *options)
    assert finished.code == 0, finished.err
    return open_result("result").result


def logged_steps(run):
    (runs,) = json.loads((run / "benchmarl" / "benchmarl.json").read_text())["switchfl"]["classic_demo"].values()
    return {name: step for name, step in runs["seed_0"].items() if name.startswith("step_")}


@pytest.mark.parametrize(
    ("options", "track"),
    [
        ("algorithm=ippo model=gnn", "own"),
        ("algorithm=mappo model=gru hold=[4,2]", "local"),
        ("algorithm=iql model=deepsets neighbours=2", "own"),
        ("algorithm=vdn model=lstm layout=per_switch", "local"),
        ("algorithm=qmix rewards.kind=delay", "local"),
        ("algorithm=isac model=layers/gnn model.position_key=position model.pos_features=2", "own"),
        ("algorithm=masac", "local"),
        ("algorithm=semi_mdp_mappo", "local"),
    ],
)
def test_any_policy_is_trained_evaluated_and_verified(options, track):
    if "gnn" in options:
        pytest.importorskip("torch_geometric")
    run, command = trained(*options.split(), GREEDY)
    result = evaluated(command, "split=validation")
    assert (result.router.track, result.repeatable) == (track, True)
    as_validated = Checkpoint.load(run / BEST).training.validation
    assert np.mean([each.score for each in result.episodes[:2]]) == pytest.approx(as_validated["score"])
    assert switchfl("verify", "result").code == 0


def test_the_router_acts_as_benchmarls_own_policy_and_benchmarl_takes_the_run():
    run, _ = trained("algorithm=ippo", "model=gru", "experiment.lr=0.02", GREEDY)
    ours = logged_steps(run)["step_1"]
    (checkpoint,) = run.glob("benchmarl/checkpoints/*.pt")
    reloaded = reload_experiment_from_file(str(checkpoint))
    reloaded.evaluate()
    assert sorted(logged_steps(run)["step_1"]["score"]) == pytest.approx(sorted(ours["score"]))
    reloaded.reload_from_file(str(checkpoint), {"max_n_frames": 240}).run()
    assert [step["step_count"] for step in logged_steps(run).values()] == [0, 120, 240]


def test_a_policy_that_samples_gives_one_result_for_each_seed():
    _, command = trained("algorithm=ippo", "experiment.evaluation_deterministic_actions=false")
    first, again, other = (evaluated(command, f"seed={seed}") for seed in (0, 0, 1))
    assert first.repeatable and first.log_hash == again.log_hash != other.log_hash
    assert "needs an actor" in refusal(
        "benchmarl", "algorithm=iql", "experiment.evaluation_deterministic_actions=false"
    )


def test_a_killed_run_resumes_with_its_weights_and_logs(monkeypatch):
    step, states = ExperimentLearner.step, []

    def killed_once(learner, *arguments):
        if learner.experiment.n_iters_performed == 3:
            states.append({name: array.copy() for name, array in learner.state().items()})
            if len(states) == 1:
                raise KeyboardInterrupt
        return step(learner, *arguments)

    monkeypatch.setattr(ExperimentLearner, "step", killed_once)
    options = ["algorithm=iql", "save_seconds=0", "frames=240"]
    assert switchfl("benchmarl", *TINY_OPTIONS, *options).code == 130
    run, _ = trained(*options)
    np.testing.assert_equal(*states)
    assert any("exp_avg" in name for name in states[0]) and any(name.endswith(".eps") for name in states[0])
    assert [step["step_count"] for step in logged_steps(run).values()] == [0, 120, 240]


def test_an_own_observer_and_reward_are_named_as_a_router_is():
    own = [f"observer={OWN_LEARNING}:Clock", f"rewards={OWN_LEARNING}:flat_fee", "rewards.fee=2"]
    run, command = trained("algorithm=iql", *own)
    (least,) = run.rglob("collection_reward_reward_min.csv")
    assert least.read_text().split()[0] == "0,-2.0"
    router = evaluated(command).router
    assert (router.track, router.observer) == ("own", "own (Clock)")
    assert "add router.observer=FILE.py:NAME" in refusal(*command[:3])
    assert switchfl("submit", "result", "name=clock").code == switchfl("leaderboard").code == 0
    assert "### Own track" in (run.cwd() / "leaderboard" / "README.md").read_text()


def test_train_takes_an_own_observer_too():
    learner = [
        "learner=ippo",
        f"learner.observer={OWN_LEARNING}:Clock",
        "rewards@learner.rewards=learning",
        "network=mlp",
    ]
    finished = switchfl("train", *learner, "learner.trains=12", "iterations=1", "training_scenarios=2", "workers=1")
    assert finished.code == 0, finished.err
    assert evaluated(shlex.split(finished.out.splitlines()[-1])[1:]).router.observer == "own (Clock)"


@pytest.mark.parametrize(("layout", "tie"), [("per_train", "a fleet of 6 trains"), ("per_switch", "of 26 switches")])
def test_a_tied_policy_is_refused_elsewhere_by_name(layout, tie):
    options = ["algorithm=iql", f"layout={layout}", "experiment.share_policy_params=false", "frames=60"]
    _, command = trained(*options)
    assert evaluated(command).summary.failed == 0
    assert f"{tie}, but the task medium has" in refusal(*command[:3], "suite=networks", "tasks=[medium]")


def test_a_checkpoint_can_name_no_code():
    run, command = trained("algorithm=iql", "frames=60")
    saved = Checkpoint.load(run / BEST)
    saved.training.settings["model"]["activation_class"] = "os.abort"
    saved.save(run / BEST)
    assert "must be a class of torch.nn" in refusal(*command)


def test_tensorboard_gets_the_figures():
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run, _ = trained("algorithm=iql", "experiment.loggers=[tensorboard]")
    events = [reader.EventAccumulator(str(path)).Reload() for path in run.rglob("events.out.*")]
    assert any("eval_delivered" in each.Tags()["scalars"] for each in events)


def test_a_sweeps_table_shows_what_was_swept(tmp_path):
    finished = switchfl("benchmarl", "-m", *TINY_OPTIONS, "algorithm=iql", f"observer=distance,{OWN_LEARNING}:Clock")
    (table,) = tmp_path.glob("runs/benchmarl/sweep-*/runs.csv")
    rows = csv.DictReader(table.read_text().splitlines())
    assert [row["observer"] for row in rows] == ["distance", f"{OWN_LEARNING}:Clock"]
    assert "\nobserver " in finished.out


def test_the_help_offers_only_real_choices():
    text = switchfl("benchmarl", "--help").out
    assert "layers/gru" in text and "semi_mdp_iql" in text
    assert "vmas" not in text and "maddpg" not in text


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("layout=wide", "choose from per_train"),
        ("layout=batched", "a stock algorithm"),
        ("algorithm=maddpg", "not compatible"),
        ("tasks=[big]", "choose from demo"),
        ("tasks=demo,big", "no task of classic named 'big'"),
        ("rewards=gone.pay", "cannot import gone.pay"),
        ("training_scenarios=many", "training_scenarios: Input should be a valid integer"),
        ("validation_scenarios=0", "validation_scenarios: Input should be greater than or equal to 1"),
        ("rewards.team_share=3", "team_share"),
        (f"rewards={OWN_LEARNING}:Clock", "gives no function"),
        (f"observer={OWN_LEARNING}:flat_fee", "cannot be called to make an observer"),
        ("hold=0", "hold must be"),
        ("neighbours=3", "reads no graph"),
        ("experiment.evaluation_episodes=3", "set validation_scenarios="),
        ("experiment.loggers=[nothing]", "no installed logger"),
    ],
)
def test_wrong_options_get_one_line(option, cause):
    assert cause in refusal("benchmarl", *TINY_OPTIONS, option)
