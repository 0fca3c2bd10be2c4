"""Several training seeds are one row."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from runs import edited_json, own, refusal, run, switchfl

from switchfl_benchmark.leaderboard.entry import StoredEntry
from switchfl_benchmark.results import open_result

ENTRY = Path("leaderboard/classic/v1/learned")
CURVES = "iteration,validation_delivered\n0,0.5\n1,\n"


def trained(seed):
    return [own("Trained"), f"router.seed={seed}", "workers=1"]


@pytest.fixture(scope="module")
def submitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    runs = [run(folder / str(seed), *trained(seed)).folder for seed in (7, 3, 5)]
    for each in runs:
        (each / "curves.csv").write_text(CURVES + f"2,{each.name}\n")
    board = f"leaderboard={folder / 'leaderboard'}"
    assert switchfl("submit", *runs, "name=learned", f"curves={','.join(map(str, runs))}", board).code == 0
    for name in ("a, b", "A; B"):
        assert switchfl("submit", run(folder / "plain").folder, f"name={name}", board).code == 0
    assert switchfl("leaderboard", folder / "leaderboard").code == 0
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(submitted, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(submitted, tmp_path / "copy"))


def delivered(folder):
    return open_result(folder).result.summary.delivered


def test_three_seeds_are_one_verified_row():
    assert "3 training seeds of 10 episodes" in switchfl("verify", ENTRY).out
    assert "3 of 3 verified" in switchfl("verify").out
    with Path("leaderboard/results.csv").open() as file:
        (row,) = [row for row in csv.DictReader(file) if row["router"] == "learned"]
    shares = [delivered(seed) for seed in "357"]
    assert (row["training_seeds"], float(row["delivered"])) == ("3", pytest.approx(np.mean(shares)))
    assert float(row["delivered_low"]) < min(shares) < max(shares) < float(row["delivered_high"])
    assert [delivered(ENTRY / f"seed-{seed}") for seed in "357"] == shares
    assert "seed-3" in refusal("replay", ENTRY)


def test_an_entry_claims_only_the_seeds_that_it_holds():
    assert "3 seeds for 1 runs" in refusal("submit", "3", "name=best", "training_seeds=3,5,7")
    assert "its router says 3" in refusal("submit", "3", "5", "name=best", "training_seeds=4,5")
    assert "the same weights" in refusal("submit", "3", "3", "name=best")
    assert "the same weights" in refusal("submit", "plain", "plain", "name=best", "training_seeds=0,1")
    assert "differ in their router" in refusal("submit", "3", "plain", "name=best")
    with edited_json(ENTRY / "entry.json") as entry:
        entry["training_seeds"].append(9)
    assert "no folder seed-9" in refusal("verify", ENTRY)
    shutil.copytree(ENTRY / "seed-3", ENTRY / "seed-9")
    assert "the same weights" in refusal("verify", ENTRY)


def test_every_seed_is_replayed():
    with edited_json(ENTRY / "seed-7" / "result.json") as result:
        result["episodes"][2]["score"] = 0.123
    assert "seed-7: episode 2" in refusal("verify")


def test_compare_takes_all_seeds():
    printed = switchfl("compare", ENTRY, "plain", "episodes=1").out
    assert f"{100 * (StoredEntry(ENTRY).summary.delivered - 0.85):+.1f}" in printed
    assert printed.count("switchfl replay") == 4


def test_reproducing_needs_every_seed():
    pairs = [each for seed in "357" for each in (seed, run(f"fresh{seed}", *trained(seed), "fresh_seed=7").folder)]
    assert "each of the entry's 3 runs" in refusal("reproduce", ENTRY, *pairs[:2], "by=me")
    assert "another router" in refusal("reproduce", ENTRY, *pairs[2:], *pairs[:2], "by=me")
    assert "the same decisions" in switchfl("reproduce", ENTRY, *pairs, "by=me").out
    assert switchfl("verify", ENTRY).code == 0


def test_each_seed_carries_its_curves():
    assert [path.read_text() for path in StoredEntry(ENTRY).curves] == [CURVES + f"2,{seed}\n" for seed in "357"]
    assert 'href="classic/v1/learned/seed-5/curves.csv"' in Path("leaderboard/index.html").read_text("utf-8")
    assert "1 files for 2 runs" in refusal("submit", "3", "5", "name=b", "curves=3")
    (ENTRY / "seed-5" / "curves.csv").write_text(CURVES + "2,=cmd()")
    assert "holds no learning curves" in refusal("verify", ENTRY)


def test_marl_eval_gets_the_same_runs_of_every_algorithm():
    export = json.loads(Path("leaderboard/marl-eval.json").read_text())
    runs = {key: {name: len(runs) for name, runs in tasks["demo"].items()} for key, tasks in export.items()}
    assert runs == {"classic-v1": {"a; b": 1, "A; B'": 1, "learned": 1}, "classic-v1-3-seeds": {"learned": 3}}


def test_benchmarl_loads_the_export_with_its_defaults():
    pytest.importorskip("marl_eval")
    from benchmarl.eval_results import Plotting, load_and_merge_json_dicts

    def matrices(environment):
        data = Plotting.process_data(load_and_merge_json_dicts(["leaderboard/marl-eval.json"]))
        return Plotting.create_matrices(data, environment)[0]

    assert matrices("classic-v1-3-seeds")["mean_delivered"]["learned"].ravel() == pytest.approx(
        [delivered(seed) for seed in "357"], abs=1e-6
    )
    returns = {name: table.item() for name, table in matrices("classic-v1")["mean_norm_return"].items()}
    assert returns["a; b"] == returns["a; b'"] > returns["learned"]
