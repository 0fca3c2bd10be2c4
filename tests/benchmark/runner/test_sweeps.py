import csv
import itertools
import os
import shlex
import subprocess

import pytest
import yaml
from runs import COMMAND, OWN_ROUTERS, figures, own, run, switchfl

from switchfl import Scenario
from switchfl.support.files import cache_dir
from switchfl_benchmark.results import open_result

ONLY_LOOPBACK = ["unshare", "-n", "sh", "-c"]


def rows_of(folder):
    with (folder / "results.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_sweep_ends_in_one_ranked_table_and_csv(tmp_path):
    (tmp_path / "tiny.yaml").write_text("tasks: {one: {width: 25, height: 25, cities: 2, trains: 2, episodes: 3}}")
    sweep = ["run", "-m", "router=hold,shortest_path", f"suite=classic,{tmp_path / 'tiny.yaml'}", f"out={tmp_path}"]
    finished = switchfl(*sweep)
    rows = rows_of(tmp_path)
    assert [(row["suite"], row["rank"], row["router"]) for row in rows] == [
        (suite, rank, router)
        for suite in ("classic", "tiny")
        for rank, router in (("1", "shortest_path"), ("2", "hold"))
    ]
    assert [float(row["score"]) for row in rows] == [open_result(row["folder"]).result.summary.score for row in rows]
    assert finished.out.count("Rank") == 1
    assert switchfl(*sweep).err.count("already holds") == 4


def test_a_sweep_expands_a_tilde_that_the_shell_left(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SWITCHFL_CACHE", str(cache_dir()))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert switchfl("run", "-m", "router=hold", "out=~/sweep").code == 0
    assert [row["router"] for row in rows_of(tmp_path / "home" / "sweep")] == ["hold"]
    assert switchfl("submit", "~/sweep/classic-hold", "name=a", "leaderboard=~/board").code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_a_job_that_cannot_run_does_not_stop_the_others(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    finished = switchfl("run", "-m", "router=gone.route,random", "seed=0,1")
    (folder,) = tmp_path.glob("runs/sweep-*")
    assert sorted(row["seed"] for row in rows_of(folder)) == ["0", "1"]
    assert (finished.code, finished.err.count("No module named 'gone'")) == (1, 2)


@pytest.mark.parametrize(
    ("launcher", "library"),
    [("launcher=joblib", "joblib"), ("hydra/launcher=submitit_local", "submitit"), ("launcher=ray", "ray")],
)
def test_launchers_give_the_same_results(tmp_path, launcher, library):
    pytest.importorskip(f"hydra_plugins.hydra_{library}_launcher")
    routers = f"router=random,{OWN_ROUTERS}:nearest"
    command = [*COMMAND, "run", "-m", launcher, routers, "fresh_seed=7", "out=sweep"]
    if library == "ray":
        if subprocess.run(shlex.join([*ONLY_LOOPBACK, "ip link set lo up"]), shell=True).returncode:
            pytest.skip("Ray is only started in a network namespace of its own")
        command = [*ONLY_LOOPBACK, f"ip link set lo up && exec {shlex.join(command)}"]
    # Both jobs draw the same scenarios, at once, into one empty cache. They borrow the compiled code.
    expected = [run(tmp_path / name, f"router={name}", "fresh_seed=7") for name in ("shortest_path", "random")]
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "kernels").symlink_to(cache_dir() / "kernels")
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"SWITCHFL_CACHE": str(tmp_path / "cache")}, check=True)
    results = [open_result(tmp_path / row["folder"]) for row in rows_of(tmp_path / "sweep")]
    assert list(map(figures, results)) == list(map(figures, expected))
    assert len({Scenario.load(path) for path in (tmp_path / "cache" / "scenarios").rglob("*.gz")}) == 10


def test_optuna_maximises_on_the_validation_split_and_refuses_the_test_split(tmp_path):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    search = ["run", "-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=4", "router=hold,shortest_path"]
    assert "with router=shortest_path" in switchfl(*search, f"out={tmp_path}").out
    results = [open_result(path).result for path in tmp_path.glob("*/result.json")]
    assert [result.suite.split for result in results] == ["validation"] * 2
    best = yaml.safe_load((tmp_path / "optimization_results.yaml").read_text())
    assert best["best_value"] == max(result.summary.delivered for result in results) > 0
    refused = switchfl(*search, "split=test", f"out={tmp_path}")
    assert refused.code == 2 and "would tune on the test scenarios" in refused.err


@pytest.mark.parametrize(("options", "split"), [([], "validation"), (["split=test"], "test")])
def test_a_sweep_over_settings_keeps_off_the_test_split_unless_told(tmp_path, options, split):
    assert switchfl("run", "-m", own("first_open"), "router.patience=0,1", f"out={tmp_path}", *options).code == 0
    assert [row["split"] for row in rows_of(tmp_path)] == [split] * 2


def test_hydras_mode_and_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "action.txt").write_text("2")
    (tmp_path / "writer.py").write_text(
        "def route(observation, mask, file):\n    open('trace.txt', 'w').close()\n    return int(open(file).read())"
    )
    options = ["router=writer.py:route", "router.file=action.txt", "seed=0,1", "out=mine"]
    finished = switchfl("run", "hydra.mode=MULTIRUN", "hydra.job.chdir=true", *options)
    assert finished.code == 0, finished.err
    assert [open_result(row["folder"]).folder.parent.name for row in rows_of(tmp_path / "mine")] == ["mine"] * 2
    assert list(tmp_path.rglob("trace.txt")) == [tmp_path / "mine" / "trace.txt"]
    assert run("single", "hydra.job.chdir=true", "hydra.run.dir=elsewhere").result.summary.delivered > 0


def test_a_config_of_the_users_may_ask_for_a_sweep(tmp_path):
    (tmp_path / "conf" / "plan").mkdir(parents=True)
    plan = "# @package _global_\nhydra: {mode: MULTIRUN, sweeper: {params: {router: 'hold,random'}}}"
    (tmp_path / "conf" / "plan" / "both.yaml").write_text(plan)
    assert switchfl("run", "-cd", tmp_path / "conf", "+plan=both", "workers=1", f"out={tmp_path}").code == 0
    assert {row["router"] for row in rows_of(tmp_path)} == {"hold", "random"}
    assert not list(tmp_path.glob(".*"))


def test_a_sweep_spares_a_table_that_is_not_its_own(tmp_path):
    (tmp_path / "results.csv").write_text("my,own")
    assert "results-2.csv" in switchfl("run", "-m", "router=hold", f"out={tmp_path}").out
    assert (tmp_path / "results.csv").read_text() == "my,own"


def test_slurm_requeues_a_job_that_runs_out_of_time():
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    shown = switchfl("run", "launcher=slurm", "--cfg", "hydra", "-p", "hydra.launcher").out
    assert yaml.safe_load(shown)["max_num_timeout"] > 0


def test_workers_leave_submitits_signal_to_their_job(tmp_path):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    command = [*COMMAND, "run", "-m", "hydra/launcher=submitit_local", own("Faulty"), "router.fault=preempted"]
    subprocess.run([*command, "workers=1", "out=sweep"], cwd=tmp_path, check=True)
    assert [row["failed"] for row in rows_of(tmp_path / "sweep")] == ["0"]
    assert not any("Caught signal" in path.read_text() for path in tmp_path.rglob("*_log.*"))


def test_the_table_and_its_file_show_what_was_swept(tmp_path):
    finished = switchfl("run", "-m", "router.hold=1,5", "split=validation,training", "workers=1", f"out={tmp_path}")
    rows = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    assert {(row["router.hold"], row["split"]) for row in rows} == set(
        itertools.product("15", ("validation", "training"))
    )
    assert "  split  " in finished.out and "hold=5" in finished.out
