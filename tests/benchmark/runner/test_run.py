import errno
import json
import multiprocessing
import os
import re
import subprocess
import time
from pathlib import Path

import filelock
import pytest
import railways
from runs import COMMAND, figures, own, refusal, run, switchfl

from switchfl import rollout
from switchfl_benchmark import progress
from switchfl_benchmark.results import open_result
from switchfl_benchmark.runner import workers


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_classic_gives_the_engines_figures(tmp_path):
    finished = switchfl("run", "suite=classic", "router=shortest_path", "out=out")
    result, outcomes = json.loads((tmp_path / "out" / "result.json").read_text()), rollout(railways.classic())
    for name in outcomes.dtype.names:
        assert [episode[name] for episode in result["episodes"]] == outcomes[name].tolist()
    assert result["summary"]["delivered"] == pytest.approx(51 / 60)
    assert result["summary"]["score"] == pytest.approx(outcomes.score.mean())
    assert "85.0" in finished.out
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("router", ["router=random", own("Dicey")], ids=["compiled", "stateful"])
def test_results_depend_on_the_seed_and_not_on_the_workers(router):
    one, three = run("one", router, "workers=1"), run("three", router, "workers=3")
    assert figures(one) == figures(three)
    assert one.result.log_hash == three.result.log_hash != run("other", router, "seed=1").result.log_hash


def test_workers_can_be_spawned_as_on_other_systems(monkeypatch):
    forked = run("forked", own("Dicey"))
    monkeypatch.setattr(workers, "_CONTEXT", multiprocessing.get_context("spawn"))
    assert figures(run("spawned", own("Dicey"), "workers=1")) == figures(forked)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raises", "the router raised ZeroDivisionError: integer division or modulo by zero (own_routers.py, line"),
        ("exits", "the router raised SystemExit"),
        ("hangs", "the router hung past the limit of 3 s"),
        ("crashes", "the router's process died with exit code -9"),
        ("masked", "the router picked a masked action: switch_"),
        ("fraction", "the router returned 0.5, but an action is the integer 0, 1 or 2"),
    ],
)
def test_a_fault_fails_that_episode_alone(fault, cause):
    stored = run("out", own("Faulty"), f"router.fault={fault}", "workers=1", "timeout=3", code=1)
    (failed,) = [episode for episode in stored.result.episodes if episode.failure]
    assert failed.failure.startswith(cause)
    assert (failed.delivered, failed.score, stored.result.summary.failed) == (0, 0, 1)
    delivered = rollout(railways.classic()).delivered
    assert stored.result.summary.delivered == pytest.approx((delivered.sum() - delivered[failed.index]) / 60)
    assert switchfl("verify", "out").code == 0


def test_a_fault_in_a_batch_spares_the_other_episodes():
    stored = run("out", own("NearestBatch"), "router.fails_at=43", code=1)
    good = [mine == true for mine, true in zip(figures(stored), figures(run("true")), strict=True)]
    assert good == [episode.failure is None for episode in stored.result.episodes]
    assert len(set(good[:4])) == 2


@pytest.mark.parametrize(("action", "cause"), [(7, "picked a masked action"), (0.5, "returned 0.5, but an action")])
def test_a_bad_action_in_a_batch_is_explained(action, cause):
    stored = run("out", own("AnswersAll"), f"router.action={action}", "workers=1", code=1)
    assert all(cause in episode.failure for episode in stored.result.episodes)


def test_progress_shows_before_a_batch_ends(monkeypatch):
    def note(bar, *_, **__):
        if found := re.fullmatch(r"10 under way at (.*)%", bar.postfix or ""):
            shown.append((bar.n, float(found[1])))
            if shown[-1][1]:
                Path("seen").touch()

    shown = []
    monkeypatch.setattr(progress, "_FIRST_PAUSE_IN_LOGS", 0)
    monkeypatch.setattr(progress.ProgressBar, "display", note)
    run("out", own("WaitsUntilSeen"), "workers=1", "timeout=30")
    assert any(done == 0 and 0 < share < 100 for done, share in shown)


@pytest.mark.parametrize(
    ("router", "cause"),
    [("opens_the_mask", "masked"), ("moves_the_deadline", "wrote to"), ("redraws_the_map", "map or timetable")],
)
def test_a_router_gains_nothing_by_writing_to_what_it_sees(router, cause):
    assert all(cause in episode.failure for episode in run("out", own(router), code=1).result.episodes)


def test_a_killed_run_resumes(tmp_path):
    options, marker = [own("Faulty"), "router.fault=stalls", "workers=1"], tmp_path / "stalled"
    with subprocess.Popen([*COMMAND, "run", *options], env=os.environ | {"STALL": str(marker)}) as process:
        while not marker.exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    (folder,) = (tmp_path / "runs").iterdir()
    assert "no finished result" in refusal("submit", folder, "name=early")
    parts = sorted(folder.glob("unfinished-*/*.zip"))
    assert len(parts) == 5
    parts[0].write_bytes(parts[0].read_bytes()[:40])
    resumed = subprocess.run([*COMMAND, "run", *options], capture_output=True, text=True, check=True)
    assert "4 of 10 episodes are done" in resumed.stderr
    assert figures(open_result(folder)) == figures(run("whole"))
    assert not list(folder.glob("unfinished-*"))


@pytest.mark.parametrize("writes_that_fit", [5, 11, 12, 13])
def test_a_full_disk_loses_no_finished_episode(monkeypatch, writes_that_fit):
    whole, room = run("whole"), iter(range(writes_that_fit))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert "No space left" in refusal("run", "out=out")
    # The first write lists the router's files.
    assert f"{min(writes_that_fit - 1, 10)} of 10 episodes are done" in switchfl("run", "out=out").err
    assert figures(open_result("out")) == figures(whole)


def test_nothing_is_silently_overwritten(tmp_path):
    source = tmp_path / "mine.py"
    source.write_text("def route(observation, mask): return 2")
    first = run("out", "router=mine.route").result
    assert "already holds this run's result" in switchfl("run", "out=out", "router=mine.route").err
    assert "another run" in refusal("run", "out=out", "router=random")
    source.write_text("def route(observation, mask): return int(mask.argmax())")
    assert "overwrite=true" in refusal("run", "out=out", "router=mine.route")
    assert open_result("out").result == first
    assert run("out", "router=mine.route", "overwrite=true").result.summary.delivered > 0
    (tmp_path / "out" / "result.json").write_text("the user's own")
    assert "overwrite=true" in refusal("run", "out=out")


def test_an_edit_is_noticed_whatever_the_file_is_called(tmp_path):
    source = tmp_path / "switchfl_mine.py"
    source.write_text("def route(observation, mask): return 2")
    run("out", "router=switchfl_mine.py:route")
    source.write_text("def route(observation, mask): return int(mask.argmax())")
    assert "another run" in refusal("run", "out=out", "router=switchfl_mine.py:route")


def test_a_changed_file_of_weights_is_noticed_however_long_its_path(tmp_path):
    weights = tmp_path / ("a" * 200) / ("b" * 200)
    weights.parent.mkdir()
    weights.write_text("old")
    (tmp_path / "mine.py").write_text("def route(observation, mask, weights=None): return 2")
    options = ["router=mine.py:route", f"router.weights={weights}"]
    run("out", *options)
    weights.write_text("new")
    assert "another run" in refusal("run", "out=out", *options)


def test_runs_without_a_folder_get_new_ones_and_never_share(tmp_path):
    assert switchfl("run").code == 0
    with filelock.FileLock(tmp_path / "runs" / "classic-shortest_path-2" / ".lock"):
        assert switchfl("run").code == 0
        assert "another run is writing" in refusal("run", "out=runs/classic-shortest_path-2")
    assert sorted(path.parent.name[-1] for path in tmp_path.glob("runs/*/result.json")) == ["1", "3"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("suite=clasic", "no suite 'clasic'; choose from classic, files, flatland3, mainline, networks"),
        ("router=shortest", "shortest_path"),
        ("rooter=hold", "no option 'rooter'; choose from out, tasks, split, fresh_seed"),
        ("suite.departure=signalled", "suite.departures"),
        ("tasks=[dmeo]", "'dmeo'; choose from demo"),
        ("tasks=[]", "choose from demo"),
        ("launcher=slrum", "choose from joblib, ray, slurm"),
        ("launcher=joblib", "applies only to a sweep; add -m"),
        ("split=dev", "'test', 'validation' or 'training'"),
        ("workers=0", "workers: Input should be greater than 0"),
        ("router=hold,random", "add -m to sweep"),
        ("classic", "write key=value"),
        ("learner=ippo", "no option 'learner'; choose from out, tasks"),
        ("suite=2024", "no suite '2024'; choose from classic"),
        ("launcher=null", "choose from joblib, ray, slurm"),
        ("hydra.sweper.params=1", "no option 'hydra.sweper.params'; choose from hydra.run"),
        ("seed=range(3)", "add -m to sweep"),
        ("suite=files", "suite.path is needed"),
        ("-cd=nowhere", "no folder of configs"),
        ("--cfg", "--cfg needs a value"),
        ("--config-name=mine", "--config-name is not supported"),
    ],
)
def test_a_mistyped_option_gets_one_line(tmp_path, option, cause):
    assert cause in refusal("run", option)
    assert not list(tmp_path.iterdir())


def test_help_lists_the_groups_of_this_command_alone():
    groups = switchfl("run", own("nearest"), "--help").out.strip().rpartition("\n\n")[2]
    choices = dict(line.split(": ") for line in groups.splitlines())
    assert list(choices) == ["suite", "router", "launcher"]
    assert choices["suite"] == "classic, files, flatland3, mainline, networks"
    assert "nearest" not in choices["router"]


def test_hydras_help_starts_no_run(tmp_path):
    assert "hydra/launcher" in switchfl("run", "--hydra-help").out
    assert not list(tmp_path.iterdir())
