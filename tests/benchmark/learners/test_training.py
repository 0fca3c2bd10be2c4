import csv
import multiprocessing
import os
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from PIL import Image
from toy_learner import Wanderer, plan
from tqdm import tqdm

from switchfl_benchmark.errors import UserError
from switchfl_benchmark.learners import curves, training
from switchfl_benchmark.learners.learner import TrainingSet
from switchfl_benchmark.learners.run_folder import RunFolder
from switchfl_benchmark.routers.checkpoint import Checkpoint

FORK = multiprocessing.get_context("fork")


@pytest.fixture(autouse=True)
def no_plots(request, monkeypatch):
    if "plot" not in request.node.name:
        monkeypatch.setattr(curves, "as_png", lambda *_: b"")


@pytest.fixture(autouse=True)
def own_progress_lock(monkeypatch):
    """Forks share tqdm's lock, so one that is killed while it writes would stop all the later ones."""
    monkeypatch.setattr(tqdm, "_lock", threading.RLock(), raising=False)


def train(folder, minutes=None, learner=None, **changes):
    return training.train(learner or Wanderer(TrainingSet({})), {}, plan(**changes), folder, minutes, save_seconds=0)


def rows(folder):
    with (folder / "curves.csv").open() as file:
        return [{name: cell for name, cell in row.items() if "seconds" not in name} for row in csv.DictReader(file)]


def result(folder):
    best = Checkpoint.load(folder / "best.safetensors")
    return best.arrays["place"].tolist(), best.training.iteration, best.training.budget.iterations, rows(folder)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_it_keeps_the_best_validated_weights_and_plots_the_curves(tmp_path):
    best = train(tmp_path)
    validated = [row for row in rows(tmp_path) if row["validation_delivered"]]
    assert [int(row["iteration"]) for row in validated] == [0, 3, 6, 9, 12, 15, 18, 20]
    top = max(validated, key=lambda row: float(row["validation_delivered"]))
    assert 0 < best.training.iteration == int(top["iteration"]) < 20
    assert result(tmp_path)[0] == pytest.approx([float(top["place"])])
    assert best.training.budget.iterations == 20
    assert best.training.budget.cpu_seconds > 0
    assert Image.open(tmp_path / "curves.png").convert("L").getextrema() == (0, 255)


def test_the_seed_decides_the_run(tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        train(tmp_path / name, seed=seed)
    assert result(tmp_path / "a") == result(tmp_path / "b") != result(tmp_path / "c")


def test_kills_at_random_moments_change_nothing(tmp_path):
    whole, killed, rng = tmp_path / "whole", tmp_path / "killed", np.random.default_rng(0)
    train(whole, iterations=150)
    reached = [0]
    while reached[-1] < 150 and len(reached) <= 20:
        process = FORK.Process(target=train, args=(killed,), kwargs={"iterations": 150})
        process.start()
        while process.is_alive() and not (killed / "curves.csv").exists():
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.02 + 0.004 * len(reached)))
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        Checkpoint.load(killed / "best.safetensors")
        reached.append(Checkpoint.load(killed / "state.safetensors").training.budget.iterations)
    train(killed, iterations=150)
    assert reached == sorted(reached)
    assert result(killed) == result(whole)
    assert contents(killed).keys() == contents(whole).keys()


@pytest.mark.parametrize("write", range(1, 8))
def test_a_kill_just_before_any_file_is_replaced_changes_nothing(tmp_path, write):
    def die_at_that_write():
        writes = iter(range(1, 100))
        os.fsync = lambda _: next(writes) == write and os.kill(os.getpid(), signal.SIGKILL)
        train(tmp_path / "killed", iterations=2)

    process = FORK.Process(target=die_at_that_write)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert list((tmp_path / "killed").glob(".*.part"))
    for name in "killed", "whole":
        train(tmp_path / name, iterations=2)
    assert result(tmp_path / "killed") == result(tmp_path / "whole")
    assert not list((tmp_path / "killed").glob(".*.part"))


def test_a_full_disk_is_named_and_loses_nothing_saved(tmp_path):
    def train_with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_050_000, 1_050_000))
        with pytest.raises(UserError, match=r"cannot save in .*the same command resumes"):
            train(tmp_path / "full", learner=Wanderer(TrainingSet({}), ballast=100_000))

    process = FORK.Process(target=train_with_little_room)
    process.start()
    process.join()
    assert process.exitcode == 0
    assert result(tmp_path / "full")[2] == 10
    for name in "full", "whole":
        train(tmp_path / name)
    assert result(tmp_path / "full") == result(tmp_path / "whole")


@pytest.mark.parametrize("iterations", [0, 20])
def test_running_again_mends_the_derived_files_and_adds_no_budget(tmp_path, iterations):
    train(tmp_path, iterations=iterations)
    before = contents(tmp_path)
    (tmp_path / "best.safetensors").write_bytes(b"damaged")
    (tmp_path / "curves.csv").unlink()
    train(tmp_path, iterations=iterations)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("harm", "changes", "message"),
    [
        (lambda state: state.write_bytes(state.read_bytes()[:-9]), {}, "cannot be read.*warm_start="),
        (lambda state: state.write_bytes(state.read_bytes()[:-1] + b"\xff"), {}, "damaged.*warm_start="),
        (lambda state: state.write_bytes(state.with_name("best.safetensors").read_bytes()), {}, "not the state"),
        (lambda state: state.unlink(), {}, "no state.safetensors to resume from"),
        (lambda state: None, {"seed": 5}, "differs in seed"),
    ],
)
def test_a_folder_that_cannot_be_resumed_is_left_alone(tmp_path, harm, changes, message):
    train(tmp_path)
    harm(tmp_path / "state.safetensors")
    before = contents(tmp_path)
    with pytest.raises(UserError, match=message):
        train(tmp_path, **changes)
    assert contents(tmp_path) == before


def test_a_second_run_waits_for_the_folder(tmp_path, monkeypatch):
    spoke = threading.Event()
    monkeypatch.setattr(RunFolder, "say", lambda *_: spoke.set())
    with ThreadPoolExecutor() as pool:
        with RunFolder(tmp_path, plan()):
            second = pool.submit(train, tmp_path)
            spoke.wait()
            assert not wait([second], timeout=0.3).done
            assert not (tmp_path / "state.safetensors").exists()
        assert second.result().training.budget.iterations == 20


def test_a_time_budget_is_kept_when_a_run_resumes(tmp_path, monkeypatch):
    class TenSecondsAStep(Wanderer):
        def step(self, rng, progress):
            clock[0] += 10
            return super().step(rng, progress)

    clock = [0.0]
    monkeypatch.setattr(training, "time", type("Clock", (), {"monotonic": lambda: clock[0], "process_time": float}))
    budgets = [
        train(tmp_path, minutes, TenSecondsAStep(TrainingSet({}))).training.budget for minutes in (0.75, 0.75, 1.6)
    ]
    assert [(budget.iterations, budget.wall_seconds) for budget in budgets] == [(4, 40), (4, 40), (9, 90)]
    assert (
        train(tmp_path / "open", 0.75, TenSecondsAStep(TrainingSet({})), iterations=None).training.budget.iterations
        == 4
    )
    with pytest.raises(UserError, match="never end"):
        train(tmp_path, iterations=None)


def test_weights_that_diverge_never_become_the_checkpoint(tmp_path):
    with pytest.raises(UserError, match="diverged by iteration 3"):
        train(tmp_path, learner=Wanderer(TrainingSet({}), stride=np.nan))
    assert result(tmp_path)[0] == [0]
