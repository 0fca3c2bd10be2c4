import contextlib
import json
import shutil

import numpy as np
import pytest
from runs import edited_json, edited_logs, refusal, replace_log_file, run, switchfl

from switchfl.bridge.flatland_compat import RailEnv
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.leaderboard.build import build
from switchfl_benchmark.leaderboard.entry import StoredEntry

FUZZ_ROUNDS = 200


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    assert switchfl("submit", run(folder / "result").folder, "name=honest", f"leaderboard={folder / 'board'}").code == 0
    return folder / "board"


@pytest.fixture
def entry(honest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(honest, tmp_path / "leaderboard") / "classic" / "v1" / "honest"


def test_an_honest_entry_passes_and_none_of_its_code_is_run(entry, tmp_path):
    (tmp_path / "trap.py").write_text("open('sprung', 'w')")
    with edited_json(entry / "result.json") as result:
        result["router"]["target"] = "trap.route"
    assert "stock Flatland agrees on 10 of them" in switchfl("verify", "referee=flatland").out
    assert "agrees on 2 of them" in switchfl("verify", entry, "referee=flatland", "sample=2").out
    assert not (tmp_path / "sprung").exists()


def test_the_referee_notices_a_disagreement(entry, monkeypatch):
    step = RailEnv.step
    monkeypatch.setattr(RailEnv, "step", lambda env, actions: step(env, actions | {0: 0}))
    assert "stock Flatland disagrees" in refusal("verify", "referee=flatland")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda r: r["summary"].update(score=r["summary"]["score"] + 1e-9), "the summary's score is given as"),
        (lambda r: r["summary"]["tasks"]["demo"].update(delivered=1), "tasks.demo.delivered"),
        (lambda r: r["summary"]["intervals"]["delivered"].__setitem__(0, 0.7), "intervals.delivered.low"),
        (lambda r: r["summary"]["intervals"].pop("score"), "lacks intervals.score"),
        (lambda r: r["episodes"][3].update(score=0.5), "episode 3 (demo #3): its score is given as 0.5"),
        (lambda r: r["episodes"][0].update(delivered=5), "its delivered is given as 5, but its log gives 6"),
        (lambda r: r["episodes"][0].update(failure="none"), "but a failed episode counts 0"),
        (lambda r: r["episodes"].pop(4), "missing episode: demo #4"),
        (lambda r: r["episodes"].__setitem__(4, r["episodes"][0]), "repeated episode: demo #0"),
        (lambda r: r["episodes"][1].update(scenario=r["episodes"][0]["scenario"]), "wrong scenario"),
        (lambda r: r["episodes"].reverse(), "not in the suite's order"),
        (lambda r: r["suite"].update(hash="0" * 64), "wrong suite hash"),
        (lambda r: r["suite"].update(departures="signalled"), "wrong suite hash or departures"),
        (lambda r: r["suite"].update(version=9), "no shipped suite 'classic v9'"),
        (lambda r: r["suite"].update(shipped=False), "needs the test scenarios of a shipped suite"),
        (lambda r: r["router"].update(observer="world"), "does not belong to the local track"),
        (lambda r: r["provenance"].update(rules=99), "played under rules 99"),
        (lambda r: r.update(format_version=3), "format_version: Input should be 1 or 2"),
    ],
)
def test_an_edited_result_is_rejected_with_its_cause(entry, edit, cause):
    with edited_json(entry / "result.json") as result:
        edit(result)
    assert cause in refusal("verify")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda log: b"\x01" * len(log), "is a masked action: switch_"),
        (lambda log: b"\xff" + log[1:], "a list of the actions 0, 1 and 2"),
        (lambda log: log[:-1], "the log is cut short"),
        (lambda log: log + b"\x02", "the log is too long"),
        (lambda log: b"\x02" + log, "but its log gives"),
        (lambda log: bytes(10**7), "0.choices is oversized"),
    ],
)
def test_an_edited_log_is_rejected_with_its_cause(entry, edit, cause):
    with edited_logs(entry) as logs:
        logs["0.choices"] = edit(logs["0.choices"])
    assert cause in refusal("verify")


def test_damaged_missing_oversized_and_stray_files(entry):
    log = (entry / "decisions.zip").read_bytes()
    (entry / "decisions.zip").write_bytes(log[:-30])
    assert "damaged" in refusal("verify")
    replace_log_file(entry, log[:-30])
    assert "damaged" in refusal("verify")
    replace_log_file(entry, bytes(2**25 + 1))
    assert "oversized" in refusal("verify")
    replace_log_file(entry, log)
    (entry / "router.py").touch()
    assert "holds only the plain files" in refusal("verify")
    (entry / "router.py").unlink()
    moved = entry.rename(entry.with_name("other"))
    assert "belongs in classic/v1/honest" in refusal("verify")
    (moved / "entry.json").unlink()
    assert "entry.json: there is no such file" in refusal("verify")


def test_fuzzed_logs_are_refused_or_hold_the_same_choices(entry):
    rng, log = np.random.default_rng(0), (entry / "decisions.zip").read_bytes()
    true, refused = StoredEntry(entry).runs[0].logs, 0
    for _ in range(FUZZ_ROUNDS):
        damaged = np.frombuffer(log, np.uint8).copy()
        damaged[rng.integers(len(log), size=rng.integers(1, 4))] = rng.choice([0, 255, rng.integers(256)])
        replace_log_file(entry, damaged.tobytes())
        try:
            logs = StoredEntry(entry).runs[0].logs
            choices = [logs.read(name, 10**4) for name in true.names()]
        except UserError:
            refused += 1
        else:
            assert choices == [true.read(name, 10**4) for name in true.names()]
    assert refused > 100


@pytest.mark.parametrize("file", ["result.json", "entry.json"])
def test_fuzzed_entries_raise_nothing_but_one_line_errors(entry, file):
    rng, text, refused = np.random.default_rng(0), (entry / file).read_text(), 0
    odd = [None, True, -1, 0, 10**400, 1e308, float("nan"), "", "\ud800", "../x", "x" * 3000, [], {}, [[]], {"": None}]
    for _ in range(FUZZ_ROUNDS):
        node = document = json.loads(text)
        while True:
            key = list(node)[rng.integers(len(node))] if isinstance(node, dict) else rng.integers(len(node))
            if not (isinstance(node[key], dict | list) and node[key]) or rng.random() < 0.15:
                break
            node = node[key]
        node[key] = odd[rng.integers(len(odd))]
        (entry / file).write_text(json.dumps(document))
        try:
            StoredEntry(entry).verify()
        except UserError as error:
            refused += 1
            assert "\n" not in str(error)
        with contextlib.suppress(UserError):
            build(entry.parents[2])
    assert refused > 30
