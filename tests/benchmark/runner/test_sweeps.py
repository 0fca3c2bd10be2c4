import csv
import os
import shlex
import subprocess

import pytest
from runs import COMMAND, OWN_ROUTERS, figures, run, switchfl

from switchfl import Scenario
from switchfl.utils.files import cache_dir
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
