import errno
import os

import pytest
from runs import OWN_ROUTERS, edited_json, own, refusal, run, switchfl

from switchfl_benchmark.leaderboard.entry import StoredEntry
from switchfl_benchmark.suites import load_suite

METADATA = "name: Aiguillage à Zürich\nauthors: [Équipe A, 'B, Ltd']\nlink: https://example.org/é\n"


@pytest.fixture(autouse=True)
def classic_entries(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "leaderboard" / "classic" / "v1"


def test_an_entry_has_the_routers_training_and_no_local_path(tmp_path, classic_entries):
    run("out", own("Nearest"), f"router.budget={tmp_path / 'ten minutes'}")
    assert switchfl("submit", "out", "name=Mine", "authors=A, B", "training_budget=1 h").code == 0
    stored = StoredEntry(classic_entries / "mine")
    assert (stored.entry.authors, stored.entry.training_budget) == (["A", "B"], "1 h")
    assert stored.entry.training_seeds == []  # one run cannot stand for the router's two
    assert stored.runs[0].result.router.settings == {"budget": "ten minutes"}
    text = (stored.folder / "result.json").read_text()
    assert str(tmp_path) not in text
    assert str(OWN_ROUTERS.parent) not in text
    assert switchfl("verify").code == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_metadata_as_people_save_it(tmp_path, classic_entries, encoding):
    (tmp_path / "mes données.yaml").write_text(METADATA, encoding=encoding, newline="\r\n")
    assert switchfl("submit", run("out").folder, "metadata=mes données.yaml").code == 0
    folder = classic_entries / "aiguillage-a-zurich"
    (folder / "entry.json").write_text((folder / "entry.json").read_text("utf-8"), encoding=encoding, newline="\r\n")
    entry = StoredEntry(folder).entry
    assert (entry.name, entry.authors) == ("Aiguillage à Zürich", ["Équipe A", "B, Ltd"])


def test_refusals_leave_the_leaderboard_as_it_was(classic_entries):
    run("out")
    assert "name: Field required" in refusal("submit", "out")
    assert "link: String should match" in refusal("submit", "out", "name=a", "link=javascript:alert(1)")
    assert "choose from name, authors" in refusal("submit", "out", "name=a", "author=me")
    assert "fresh seeds" in refusal("submit", run("fresh", "fresh_seed=7").folder, "name=a")
    assert "partial suite" in refusal("submit", run("part", "suite=flatland3", "tasks=stage_00").folder, "name=a")
    assert not classic_entries.parents[1].exists()
    for name in ("../../a", "路由", "调度"):
        assert switchfl("submit", "out", f"name={name}").code == 0
    assert len(list(classic_entries.iterdir())) == 3
    assert "exists" in refusal("submit", run("hold", "router=hold").folder, "name=../../a")
    assert StoredEntry(classic_entries / "a").summary.delivered > 0
    assert switchfl("submit", "hold", "name=../../a", "overwrite=true").code == 0
    assert StoredEntry(classic_entries / "a").summary.delivered == 0


def test_a_full_disk_or_a_kill_leaves_the_old_entry(classic_entries, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    switchfl("submit", run("out").folder, "name=a")
    run("hold", "router=hold")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_space)
        assert "No space left" in refusal("submit", "hold", "name=a", "overwrite=true")
    assert [path.name for path in classic_entries.iterdir()] == ["a"]
    draft = classic_entries / ".killed" / "new"
    draft.mkdir(parents=True)
    (draft / "entry.json").write_text("{")
    assert "delivered 85.0%" in switchfl("verify").out
    assert switchfl("verify").code == 0


def test_a_rerun_marks_an_entry_as_reproduced(classic_entries):
    switchfl("submit", run("out").folder, "name=a")
    run("again")
    run("fresh", "fresh_seed=7")
    assert "with fresh_seed=N" in refusal("reproduce", classic_entries / "a", "again", "out", "by=me")
    assert "the same decisions" in switchfl("reproduce", classic_entries / "a", "again", "fresh", "by=me").out
    assert StoredEntry(classic_entries / "a").entry.reproduction.fresh_seed == 7
    assert switchfl("verify").code == 0
    with edited_json(classic_entries / "a" / "entry.json") as entry:
        entry["reproduction"]["log_hash"] = "0" * 64
    assert "that of another entry" in refusal("verify")


def test_a_router_that_studied_the_test_episodes_is_not_reproduced(tmp_path, classic_entries):
    known = [[train.latest_arrival for train in each.trains] for each in load_suite("classic").test_scenarios("demo")]
    (tmp_path / "crib.py").write_text(
        "def route(world, mask):\n"
        f"    return int(mask.argmax()) if world.trains['latest_arrival'].tolist() in {known} else 2"
    )
    switchfl("submit", run("out", "router=crib.route").folder, "name=crib")
    run("fresh", "router=crib.route", "fresh_seed=7")
    assert "on fresh seeds the router delivers" in refusal(
        "reproduce", classic_entries / "crib", "out", "fresh", "by=x"
    )
    assert StoredEntry(classic_entries / "crib").entry.reproduction is None


def test_only_seed_0_on_the_test_split_makes_an_entry(classic_entries):
    assert "needs seed=0" in refusal("submit", run("lucky", "router=random", "seed=3").folder, "name=a")
    assert "needs split=test" in refusal("submit", run("tuned", "split=validation").folder, "name=a")
    switchfl("submit", run("out").folder, "name=a")
    with edited_json(classic_entries / "a" / "result.json") as result:
        result["seed"] = 3
    assert "needs seed=0" in refusal("verify")


def test_names_stay_as_typed_and_none_takes_anothers_folder(tmp_path, classic_entries):
    run("out"), run("hold", "router=hold")
    (tmp_path / "about.yaml").write_text("name: 1.10\ndescription:\nauthors: [No, 007]\ntraining_budget: 1e6")
    assert switchfl("submit", "out", "metadata=about.yaml").code == 0
    entry = StoredEntry(classic_entries / "1-10").entry
    assert (entry.name, entry.description, entry.authors, entry.training_budget) == ("1.10", "", ["No", "007"], "1e6")
    assert "blank" in refusal("submit", "out", "name= ")
    for options in (["out", "name=C++"], ["out", "name=C#"], ["hold", "name=C#", "overwrite=true"]):
        assert switchfl("submit", *options).code == 0
    entries = map(StoredEntry, classic_entries.glob("c*"))
    assert {each.entry.name: each.summary.delivered for each in entries} == pytest.approx({"C++": 0.85, "C#": 0})
    assert switchfl("verify").code == 0


def test_runs_of_another_router_reproduce_nothing(tmp_path, classic_entries):
    def reproduce(router):
        run("again", router, "overwrite=true"), run("fresh", router, "fresh_seed=7", "overwrite=true")
        return "reproduce", classic_entries / "a", "again", "fresh", "by=me"

    source = tmp_path / "mine.py"
    source.write_text("def route(observation, mask): return 2")
    switchfl("submit", run("out", "router=mine.py:route").folder, "name=a")
    assert "its target is own_routers.first_open" in refusal(*reproduce(own("first_open")))
    source.write_text("def route(observation, mask): return int(mask.argmax())")
    assert "neither its decisions nor its files" in refusal(*reproduce("router=mine.py:route"))
    assert "are of two routers" in refusal("reproduce", classic_entries / "a", "out", "fresh", "by=me")
    source.write_text("def route(observation, mask): return 2  # the same, with a comment")
    assert switchfl(*reproduce("router=mine.route")).code == 0
