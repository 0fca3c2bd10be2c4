"""Follows each page as a reader would, in an empty folder: saves its files, runs its Python, and types its commands."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from manual import PAGES, ROOT, blocks, commands, saved_files, text_of
from runs import run, switchfl

from switchfl_benchmark.suites import shipped_suites

PYTHON_RUN_ELSEWHERE = {"frameworks.md": "it needs a network namespace or another environment, as its own tests have"}
NOT_RUN = {
    r"python3? -m venv ": "makes an environment, as `.ci/run` does",
    r"\S*pip install ": "installs; `make wheel-check` and `make test-tianshou` do that",
    r"make (run|test)\b": "installs, and the second is this very test suite",
    r"SWITCHFL_\w+=\d+ \S*pytest ": "a longer run of tests in this suite",
    r"switchfl speed\b": "takes minutes, and needs an idle machine",
    r".* launcher=slurm ": "needs a SLURM cluster",
    r".* launcher=ray .*address=auto": "needs a Ray cluster",
}

# These take the place of what the page says, or of the defaults.
FEW_SCENARIOS = ["training_scenarios=2", "validation_scenarios=1", "workers=1"]
FEW_FRAMES = ["frames=128", "experiment.evaluation_interval=128"] + [
    f"experiment.{kind}_policy_{setting}"
    for kind in ("on", "off")
    for setting in ("collected_frames_per_batch=128", "n_envs_per_worker=2")
]
SMALLER = {
    "run": ["workers=1"],
    "train": ["iterations=1", *FEW_SCENARIOS],
    "benchmarl": [*FEW_FRAMES, *FEW_SCENARIOS],
    "study": [*FEW_FRAMES, *FEW_SCENARIOS],
}
SMALLER_FOR_LEARNER = {"dispatcher": ["learner.trains=50"], "ippo,mappo,iql": ["learner.trains=50"]}
SMALLER_IF_GIVEN = {"hydra.sweeper.n_trials": "2"}
MOST_SWEPT = {"seed": 2, "algorithm": 2}
SUBMITS_A_LARGE_SUITE = {"README.md", "study.md"}  # An entry needs a whole suite, so these pages play `classic`.


def shrunk(page, words):
    """A command on the smallest task of its suite, with little training and few jobs."""
    command, *words = words
    if command not in SMALLER:
        return [command, *words]
    options = dict(word.split("=", 1) for word in words if "=" in word)
    if suites := [shipped_suites()[name] for name in options.get("suite", "").split(",") if name in shipped_suites()]:
        assert set(re.findall(r"\w+", options.get("tasks", ""))) <= suites[0].tasks.keys()
        if page in SUBMITS_A_LARGE_SUITE:
            options |= {"suite": "classic", "tasks": "demo"}
        elif len(suites) == 1 and len(suites[0].tasks) > 1:
            options["tasks"] = next(iter(suites[0].tasks))
    options |= dict(
        option.split("=") for option in SMALLER[command] + SMALLER_FOR_LEARNER.get(options.get("learner"), [])
    )
    options |= {key: value for key, value in SMALLER_IF_GIVEN.items() if key in options}
    options |= {key: ",".join(options[key].split(",")[:most]) for key, most in MOST_SWEPT.items() if key in options}
    return [command, *(word for word in words if "=" not in word), *map("=".join, options.items())]


def shell(line):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", line], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, (line, done.stderr)
    return done.stdout


def type_in(page, line):
    """Bash splits and expands the line. Our own command then runs in this process, which saves starting one."""
    if not line.startswith("switchfl "):
        return shell(line)
    words = shell(f"printf '%s\\0' {line.removeprefix('switchfl ')}").split("\0")[:-1]
    finished = switchfl(*shrunk(page, words))
    assert finished.code == 0, (line, finished.err)
    return finished.out


def runnable(page):
    return [command for command in commands(text_of(page)) if not any(re.match(each, command.line) for each in NOT_RUN)]


def python_of(page):
    return "" if page in PYTHON_RUN_ELSEWHERE else "\n\n".join(blocks(text_of(page), "python"))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    """Several pages have a `mine.py`, and so may other tests in this process."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    modules = {Path(name).stem for page in PAGES for name in saved_files(text_of(page))}
    for name in modules:
        monkeypatch.delitem(sys.modules, name, raising=False)
    yield
    for name in modules:
        sys.modules.pop(name, None)


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page) or python_of(page)])
def test_examples_run(page):
    # Other pages use the first router, and may name entries of the clone's leaderboard.
    for name, content in (saved_files(text_of("routers.md")) | saved_files(text_of(page))).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, "utf-8")
    for entry in set(re.findall(r"leaderboard/\w+/v\d+/[\w-]+", text_of(page))):
        if (ROOT / entry).is_dir():
            shutil.copytree(ROOT / entry, entry)
    if code := python_of(page):
        Path("example.py").write_text(code, "utf-8")
        shell("python example.py")
    for line, output in runnable(page):
        printed = type_in(page, line)
        assert output in (None, printed), printed


def test_every_reason_not_to_run_a_command_is_needed():
    lines = [command.line for page in PAGES for command in commands(text_of(page))]
    assert [pattern for pattern in NOT_RUN if not any(re.match(pattern, line) for line in lines)] == []


@pytest.mark.parametrize("page", PAGES)
def test_no_output_or_file_is_overlooked(page):
    text = text_of(page)
    assert [command.output for command in runnable(page) if command.output] == blocks(text, "text")
    assert len(saved_files(text)) == len(re.findall(r"[Ss]ave\s+(?:this|these|it)\s+as\b", text))


@pytest.mark.parametrize(
    "name", ["few_at_a_time", "Hesitant", "NearestInBatches", "SamplesInBatches", "nearest", "with_toll"]
)
def test_the_other_routers_deliver(name):
    Path("documented.py").write_text(python_of("routers.md"))
    assert run("out", f"router=documented.py:{name}", "workers=1").result.summary.delivered > 0
