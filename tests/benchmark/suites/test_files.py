import dataclasses
import pickle

import pytest
import railways
from runs import refusal, run, switchfl
from saved_envs import current_state

from switchfl_benchmark.results import open_result
from switchfl_benchmark.suites import load_any_suite


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "mes scénarios"
    dataclasses.replace(railways.classic()[0], notes=("its timetable is drawn",)).save(folder / "a b.json.gz")
    stranded = railways.draw("╶───╴ ╶──╴", railways.train((0, 1, railways.E), (0, 8)))
    stranded.save(folder / "deeper" / "stranded.json.gz")
    (folder / "README.txt").write_text("no scenario")
    stranded.save(folder / "caf\udce9.json.gz")
    (folder / ".hidden").write_text("not looked at")
    return folder


def test_a_folder_is_played_with_its_notes_refusals_and_stranded_trains(folder, tmp_path):
    finished = switchfl("run", "suite=files", f"suite.path={folder}", f"out={tmp_path / 'out'}")
    assert finished.code == 0
    assert "README.txt: refused: " in finished.out
    assert "a b.json.gz: its timetable is drawn" in finished.out
    assert "stranded.json.gz #0: 1 of 1 trains cannot reach their target" in finished.out
    assert "caf?.json.gz: refused: " in finished.out
    assert "hidden" not in finished.out
    episodes = open_result(tmp_path / "out").result.episodes
    assert [(e.task, e.delivered) for e in episodes] == [("a b.json.gz", 6), ("deeper/stranded.json.gz", 0)]
    assert switchfl("verify", tmp_path / "out", "referee=flatland").code == 0


def test_one_file_with_signalled_departures(folder, tmp_path):
    options = ["suite=files", f"suite.path={folder / 'a b.json.gz'}", "suite.departures=signalled", "router=hold"]
    summary = run(tmp_path / "out", *options).result.summary
    assert (summary.never_departed, summary.intervals) == (1, {})


def test_a_yaml_file_finds_its_folder_beside_itself(folder, tmp_path):
    (tmp_path / "mine.yaml").write_text(f"path: {folder.name}", encoding="utf-8")
    stored = run(tmp_path / "out", f"suite={tmp_path / 'mine.yaml'}", "tasks=[a b.json.gz]")
    assert (stored.result.suite.name, len(stored.result.episodes)) == ("mine", 1)


def test_refusals(folder):
    assert "suite.path is needed" in refusal("run", "suite=files")
    assert "no such file or folder" in refusal("run", "suite=files", f"suite.path={folder / 'gone'}")
    assert "README.txt: refused" in refusal("run", "suite=files", f"suite.path={folder / 'README.txt'}")
    assert "no recipe" in refusal("run", "suite=files", f"suite.path={folder}", "fresh_seed=1")
    assert "no recipe" in refusal("run", "suite=files", f"suite.path={folder}", "split=validation")


def test_files_without_a_random_state_get_breakdowns_of_their_own(tmp_path):
    state = current_state()
    del state["np_random_state"]
    for name, delay in (("a", 0), ("copy of a", 0), ("b", 1)):
        (tmp_path / f"{name}.pkl").write_bytes(pickle.dumps(state | {"max_episode_steps": 200 + delay}))

    def breakdowns(**fields):
        frozen = load_any_suite({"path": tmp_path} | fields).freeze()
        return [frozen.scenario(key).breakdowns[:3] for key in frozen.manifest.episodes]

    a, b, copy = breakdowns()
    assert a == copy != b
    assert breakdowns(seed=0)[0] == a != breakdowns(seed=1)[0]


def test_a_file_saved_with_signalled_departures_is_not_played_with_automatic_ones(tmp_path):
    railways.classic()[0].with_departures("signalled").save(tmp_path / "signalled.json")
    files = ["suite=files", f"suite.path={tmp_path / 'signalled.json'}", "workers=1"]
    assert "add suite.departures=signalled" in refusal("run", *files, f"out={tmp_path / 'refused'}")
    assert run(tmp_path / "out", *files, "suite.departures=signalled").result.suite.departures == "signalled"
