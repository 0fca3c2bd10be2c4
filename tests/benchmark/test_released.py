"""What release 0.1.0 stored still opens, verifies and gives the same figures."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from runs import edited_json, refusal, run, switchfl

import switchfl as package
from switchfl import Scenario, rollout
from switchfl_benchmark.results import EpisodeRecord, open_result
from switchfl_benchmark.results.statistics import summarise

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())


@pytest.fixture
def entry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(RELEASED / "leaderboard", tmp_path / "leaderboard") / "classic" / "v1" / "kept"


@pytest.mark.parametrize(("name", "content_hash"), EXPECTED["scenario_hashes"].items())
def test_scenarios_keep_their_hashes(name, content_hash):
    assert Scenario.load(RELEASED / "scenarios" / f"{name}.json.gz").content_hash == content_hash


@pytest.mark.parametrize(("learner", "expected"), EXPECTED["valley_summary_by_checkpoint"].items())
def test_checkpoints_give_the_same_figures_on_the_same_suite(tmp_path, learner, expected):
    checkpoint = f"router.checkpoint={RELEASED / 'checkpoints' / learner}.safetensors"
    result = run(tmp_path, f"suite={RELEASED / 'valley.yaml'}", f"router={learner}", checkpoint, "workers=1").result
    assert result.summary.model_dump(include=set(expected)) == pytest.approx(expected, rel=1e-12)
    assert result.suite.hash == open_result(RELEASED / "result").result.suite.hash


def test_the_result_verifies_and_compares():
    assert "stock Flatland agrees on 4 of them" in switchfl("verify", RELEASED / "result", "referee=flatland").out
    assert "On the 4 episodes" in switchfl("compare", RELEASED / "result", RELEASED / "result").out


def test_the_entry_verifies_and_its_table_has_the_present_intervals(entry):
    assert switchfl("verify").code == switchfl("leaderboard").code == 0
    old = open_result(entry)
    intervals = summarise(old.result.episodes).intervals
    assert old.summary.intervals == intervals != old.result.summary.intervals
    low, high = intervals["delivered"]
    assert f"({100 * low:.1f}-{100 * high:.1f})" in Path("leaderboard/README.md").read_text("utf-8")


def test_its_bootstrap_intervals_are_still_checked(entry):
    with edited_json(entry / "result.json") as result:
        result["provenance"]["libraries"]["scipy"] = "0.1"  # which may resample a little differently
        low, high = result["summary"]["intervals"]["score"]
        result["summary"]["intervals"]["score"][0] += 0.05 * (high - low)
    assert switchfl("verify").code == 0
    with edited_json(entry / "result.json") as result:
        result["summary"]["intervals"]["score"][0] += 0.5 * (high - low)
    assert "intervals.score" in refusal("verify")


def test_newer_rules_leave_a_suites_own_in_force(entry, monkeypatch):
    monkeypatch.setattr(package, "RULES_VERSION", package.RULES_VERSION + 1)
    assert switchfl("verify", entry, RELEASED / "result").code == 0
    assert run("new").result.provenance.rules == 1
    assert "knows the rules up to" in refusal("run", f"suite.rules={package.RULES_VERSION + 1}")


def test_a_new_figure_of_the_engines_changes_no_record():
    stored = open_result(RELEASED / "result")
    key, (outcome,) = stored.result.episodes[0].key, rollout(stored.episode(0)[0])
    wider = np.array(
        (*outcome.tolist(), 7), [*((name, outcome[name].dtype) for name in outcome.dtype.names), ("new", int)]
    )
    assert EpisodeRecord.of(key, wider) == EpisodeRecord.of(key, outcome)


def test_a_released_entry_of_a_shipped_router_is_reproduced(entry):
    run("again", "router=evolved", "workers=1")
    run("fresh", "router=evolved", "workers=1", "fresh_seed=5")
    finished = switchfl("reproduce", entry, "again", "fresh", "by=A tester")
    assert "with the same decisions" in finished.out, finished.err
