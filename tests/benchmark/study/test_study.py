import csv
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from experiments import TINY_OPTIONS
from runs import switchfl
from scipy.stats import mannwhitneyu

from switchfl_benchmark.leaderboard.entry import StoredEntry
from switchfl_benchmark.learners import curves
from switchfl_benchmark.study.methods import performance_profile, probability_of_improvement


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(curves, "as_png", lambda *_: b"")


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_a_study_ends_in_a_report_and_in_commands_that_submit():
    study = ["study", "algorithm=ippo,semi_mdp_ippo", "seed=3,4", "out=my study", "workers=1", *TINY_OPTIONS]
    finished = switchfl(*study)
    assert finished.code == 0, finished.err
    table = {row["router"]: row for row in rows("my study/report/table.csv")}
    assert {name: row["algorithm"] for name, row in table.items()} == {
        "BenchMARL IPPO": "ippo",
        "BenchMARL semi-MDP IPPO": "semi_mdp_ippo",
    }
    assert len(list(Path("my study/report").glob("*.png"))) == 4
    assert sum(float(row["probability"]) for row in rows("my study/report/improvement.csv")) == 1
    for line in finished.out.partition("To submit:\n")[2].splitlines():
        assert switchfl(*shlex.split(line)[1:]).code == 0
    entries = [StoredEntry(folder) for folder in Path("leaderboard/classic/v1").iterdir()]
    assert [(each.entry.training_seeds, len(each.curves)) for each in entries] == [([3, 4], 2)] * 2
    assert all(each.summary.delivered == float(table[each.entry.name]["delivered"]) for each in entries)

    shutil.rmtree(next(Path("my study/results").iterdir()))
    again = switchfl(*study)
    assert (again.code, again.err.count("resuming"), again.err.count("already holds")) == (0, 4, 3)
    assert {row["router"]: row["delivered"] for row in rows("my study/report/table.csv")} == {
        name: row["delivered"] for name, row in table.items()
    }


def test_a_study_takes_learners_and_launchers_and_keeps_names_as_text():
    options = ["iterations=1", "training_scenarios=2", "validation_scenarios=2", "learner.trains_per_task=20,30"]
    finished = switchfl(
        "study", "learner=q_routing", "seed=0", "launcher=joblib", "hydra.launcher.n_jobs=1", "out=out", *options
    )
    assert finished.code == 0, finished.err
    assert {row["learner.trains_per_task"] for row in rows("out/report/table.csv")} == {"20", "30"}
    assert r"q\_routing learner.trains\_per\_task=20" in Path("out/report/table.tex").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("out=x", "either algorithm= or learner="),
        ("algorithm=iql", "needs out="),
        ("algorithm=iql out=x workers=0", "workers: Input should be greater than 0"),
        ("algorithm=iql out=x seed=0 suite=classic,networks", "on one suite"),
        ("algorithm=iql out=x seed=0 suite=networks tasks=[small] experiment.share_policy_params=false", "tied to"),
    ],
)
def test_a_study_that_cannot_end_well_does_not_begin(options, cause):
    finished = switchfl("study", *options.split(), *TINY_OPTIONS)
    assert finished.code == 2 and cause in finished.err.splitlines()[-1]
    assert not Path("x/training").exists()


def test_the_probability_of_improvement_is_mann_and_whitneys_averaged_over_tasks():
    first, second = np.random.default_rng(0).integers(5, size=(2, 6, 3)) / 4
    probability, low, high = probability_of_improvement(first, second[:4])
    assert probability == pytest.approx(mannwhitneyu(first, second[:4]).statistic.mean() / 24)
    assert 0 < low < probability < high < 1


def test_a_profile_counts_seeds_and_tasks_above_each_threshold():
    assert performance_profile(np.array([[0.2, 0.5], [0.5, 1]]), np.array([0, 0.5, 1])).tolist() == [1, 0.25, 0]
