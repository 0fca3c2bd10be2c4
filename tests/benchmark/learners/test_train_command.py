import csv
import re
import shlex
from pathlib import Path

import pytest
import yaml
from runs import refusal, run, switchfl
from toy_learner import Wanderer

from switchfl.simulation.holding import LEARNING_HOLD
from switchfl_benchmark.learners import curves, job
from switchfl_benchmark.learners.loading import load_learner
from switchfl_benchmark.results import open_result
from switchfl_benchmark.routers.checkpoint import Checkpoint
from switchfl_benchmark.routers.q_routing import QRouting
from switchfl_benchmark.suites import Suite, load_suite

SMALL = ["iterations=4", "training_scenarios=3", "validation_scenarios=2", "workers=1"]
WANDERER = ["train", "-cd", "conf", "learner=wanderer", *SMALL]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(curves, "as_png", lambda *_: b"")
    (tmp_path / "conf" / "learner").mkdir(parents=True)
    config = "# @package _global_\nlearner: {name: wanderer, _target_: toy_learner.Wanderer, stride: 0.3}"
    (tmp_path / "conf" / "learner" / "wanderer.yaml").write_text(config)


def trained(*arguments):
    finished = switchfl(*arguments)
    assert finished.code == 0, finished.err
    return re.findall(r"curves are in (.*)\. To evaluate", finished.out)


def record(folder):
    return Checkpoint.load(f"{folder}/best.safetensors").training


def test_run_evaluates_what_train_writes(tmp_path):
    (folder,) = trained("train", "learner=q_routing", *SMALL, "learner.trains_per_task=60", "seed=3", "out=Zürich HB")
    training = record(folder)
    assert (training.learner, training.suite) == ("q_routing", "classic")
    assert (training.seed, training.budget.iterations) == (3, 4)
    assert (training.settings["trains_per_task"], training.features[-1]) == (60, "port")
    facts = run(tmp_path / "result", "router=q_routing", f"router.checkpoint={folder}").result.router.training
    assert facts.seeds == [3]


def test_a_run_under_another_score_is_not_resumed():
    default, other, again = (trained(*WANDERER, f"suite.score={name}") for name in ("default", "ecml2026", "flatland"))
    assert default == again != other


def test_the_last_line_is_a_command_that_runs(tmp_path):
    finished = switchfl("train", *SMALL, "learner.trains_per_task=60", "seed=7", "out=Zürich HB")
    _, *command = shlex.split(finished.out.splitlines()[-1])
    assert command[-1] == "suite=classic"
    assert switchfl(*command, "workers=1", "out=result").code == 0
    assert open_result(tmp_path / "result").result.router.training.seeds == [7]


def test_the_last_line_keeps_the_changes_to_the_suite(tmp_path):
    changes = ["suite.score=ecml2026", "suite.tasks.demo.trains=3"]
    finished = switchfl("train", *SMALL, "learner.trains_per_task=60", *changes)
    _, *command = shlex.split(finished.out.splitlines()[-1])
    assert command[-3:] == ["suite=classic", *changes]
    assert switchfl(*command, "workers=1", "out=result").code == 0
    assert {episode.trains for episode in open_result(tmp_path / "result").result.episodes} == {3}


def test_a_sweep_over_learners_takes_a_setting_that_they_share():
    Path("conf/learner/twin.yaml").write_text(
        Path("conf/learner/wanderer.yaml").read_text().replace("wanderer", "twin")
    )
    sweep = ["train", "-m", "-cd", "conf", "learner=wanderer,twin", *SMALL]
    assert [record(folder).settings["stride"] for folder in trained(*sweep, "learner.stride=0.5")] == [0.5, 0.5]
    mistyped = switchfl(*sweep, "learner.strid=0.5")
    assert mistyped.code != 0
    assert "strid" in mistyped.err


def test_a_sweep_over_learners_takes_a_group_that_the_default_learner_lacks():
    pytest.importorskip("torch")
    sweep = trained("train", "-m", "learner=ippo,mappo", "network=mlp", *SMALL, "iterations=1")
    assert [(record(each).learner, record(each).network) for each in sweep] == [("ippo", "mlp"), ("mappo", "mlp")]


def test_the_last_line_names_no_router_that_does_not_exist():
    assert "switchfl run router=YOUR_ROUTER router.checkpoint=" in switchfl(*WANDERER).out.splitlines()[-1]


@pytest.mark.parametrize("name", ["evolved", "q_routing"])
def test_a_learners_defaults_are_those_of_its_config(name):
    config = yaml.safe_load(switchfl("train", f"learner={name}", "--cfg", "job").out)["learner"]
    assert load_learner({"name": name, "_target_": config["_target_"]}) == load_learner(config)


def test_it_learns_on_the_training_split_and_chooses_on_validation(monkeypatch):
    learners, train = [], job.train
    monkeypatch.setattr(job, "train", lambda learner, *rest: learners.append(learner) or train(learner, *rest))
    monkeypatch.setattr(Suite, "freeze", lambda *_: pytest.fail("the test split was read"))
    trained(*WANDERER, "suite=networks", "tasks=[small]")
    (learner,), suite = learners, load_suite("networks")
    assert isinstance(learner, Wanderer)
    assert learner.course.tasks == {"small": suite.training_scenarios("small", range(3), 1)}
    assert set(learner.played) == set(suite.validation_scenarios("small", range(2), 1))


def test_the_same_options_resume_and_others_start_afresh():
    (first,) = trained(*WANDERER)
    again = switchfl(*WANDERER, "minutes=5", "save_seconds=1")
    assert f"resuming {first} after iteration 4" in again.err
    (other,) = trained(*WANDERER, "learner.stride=0.2")
    (warm,) = trained(*WANDERER, f"warm_start={first}")
    assert len({first, other, warm}) == 3
    assert record(warm).warm_start == record(first)


@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_a_sweep_ends_in_one_table(tmp_path, launcher, monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath / "tests" / "support"))
    trained(*WANDERER, "-m", "seed=0,1", f"hydra/launcher={launcher}")
    (table,) = tmp_path.glob("runs/train/sweep-*/runs.csv")
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [record(row["folder"]).seed for row in rows] == [0, 1]
    assert [float(row["delivered"]) for row in rows] == [record(row["folder"]).validation["delivered"] for row in rows]


def test_optuna_maximises_the_share_delivered_on_validation(tmp_path):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    search = ["-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "learner.stride=interval(0.1,1)"]
    trials = {record(folder).validation["delivered"]: record(folder) for folder in trained(*WANDERER, *search)}
    (found,) = tmp_path.glob("runs/train/sweep-*/optimization_results.yaml")
    assert len(trials) == 3
    assert yaml.safe_load(found.read_text())["best_params"] == {
        "learner.stride": trials[max(trials)].settings["stride"]
    }


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("learner=qrouting", "no learner 'qrouting'; choose from .*q_routing"),
        ("seeed=1", "no option 'seeed'; choose from .*seed"),
        ("seed=-1", "seed: .*greater than or equal to 0"),
        ("learner.gamma=2", "q_routing: gamma: .*less than or equal to 1"),
        ("+learner.gama=1", "no option or field 'gama'; choose from .*gamma"),
        ("learner._target_=gone.Learner", "cannot import gone.Learner"),
        ("learner._target_=5", "'5' names no module"),
        ("learner._target_=builtins.print", "no subclass"),
        ("tasks=[big]", "no task .*'big'; choose from demo"),
        ("device=cuda", "runs on the CPU"),
        ("warm_start=nothing", "no checkpoint nothing"),
        ("warm_start=evolved", "is from 'evolved', which has no tables"),
        ("learner=evolved learner.pairs=0", "evolved: pairs: .*greater than 0"),
        ("hold=[8,0]", "hold must be"),
        ("iterations=null", "never end"),
        ("out=conf/learner/wanderer.yaml", "Not a directory"),
    ],
)
def test_a_mistake_gets_one_line(option, message):
    assert re.search(message, refusal("train", *SMALL, *option.split()))


def test_a_sweep_takes_the_launchers_of_run(tmp_path):
    options = ["iterations=1", "training_scenarios=2", "validation_scenarios=2", "learner.trains_per_task=60"]
    finished = switchfl("train", "-m", "launcher=joblib", "seed=1,2", f"out={tmp_path}", *options)
    assert finished.code == 0, finished.err
    with Path(re.findall(r"This table is in (.*)", finished.out)[0]).open(encoding="utf-8") as table:
        assert [record(row["folder"]).seed for row in csv.DictReader(table)] == [1, 2]
    assert "workers: 1" in switchfl("train", "launcher=joblib", "--cfg", "job", "--resolve").out


def test_an_edited_learner_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    folders = set()
    for remark in ("first", "second", "second"):
        (tmp_path / "edited.py").write_text(f"from toy_learner import Wanderer\nclass Mine(Wanderer):\n    '{remark}'")
        folders.update(trained(*WANDERER, "learner._target_=edited.Mine"))
    assert len(folders) == 2


def test_a_learner_may_lie_in_any_file(tmp_path):
    (tmp_path / "my code").mkdir()
    (tmp_path / "my code" / "filed.py").write_text("from toy_learner import Wanderer\nclass Mine(Wanderer): pass")
    assert len(trained(*WANDERER, "learner._target_=my code/filed.py:Mine")) == 1


def test_shipped_learners_hold_by_default_and_their_routers_do_the_same(tmp_path):
    options = ["train", "learner=q_routing", *SMALL, "learner.trains_per_task=60"]
    (default,), (chosen,), (own,) = trained(*options), trained(*options, "hold=7"), trained(*WANDERER)
    assert [record(each).hold for each in (default, chosen, own)] == [LEARNING_HOLD, (7, 7), (1, 1)]
    assert QRouting(chosen).hold == (7, 7)


def test_each_task_gets_its_own_figures():
    finished = switchfl("train", "learner=evolved", "learner.pairs=1", *SMALL, "suite=networks", "tasks=[small,medium]")
    (table,) = Path("runs").rglob("curves.csv")
    last = list(csv.DictReader(table.read_text().splitlines()))[-1]
    shares = {task: float(last[f"validation_delivered/{task}"]) for task in ("small", "medium")}
    assert sum(shares.values()) / 2 == pytest.approx(float(last["validation_delivered"]))
    assert f"least on {min(shares, key=shares.get)}, {min(shares.values()):.0%}" in finished.err
