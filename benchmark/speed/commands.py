"""The commands, timed from outside as a user runs them."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..leaderboard.entry import Metadata
from ..leaderboard.submission import submit
from ..results import open_result
from .measuring import WALL_CLOCK, Row, median_seconds, seconds

_PYTHON_ROUTER = "def first_exit(observation, mask):\n    return 0 if mask[0] else 1\n"
MAKE_RUN_ROUTERS = "planner,hold,random,shortest_path,lookahead,preset,evolved,ippo,mappo,iql,dispatcher,q_routing"
_FIRST_RUNS = {
    "run, first time": ["router=shortest_path"],
    "make run, first time": ["-m", "launcher=joblib", f"router={MAKE_RUN_ROUTERS}"],
}
_ENTRIES = 200
_once, _median = functools.partial(seconds, clock=WALL_CLOCK), functools.partial(median_seconds, clock=WALL_CLOCK)


def measure(seed: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def switchfl(*arguments: str, **variables: str) -> None:
            command = [sys.executable, "-m", __name__.partition(".")[0], *arguments]
            subprocess.run(command, cwd=folder, env=os.environ | variables, check=True, capture_output=True)

        def run(suite: str, router: str, out: str) -> None:
            shutil.rmtree(folder / out, ignore_errors=True)
            switchfl("run", f"suite={suite}", f"router={router}", f"out={out}")

        yield _took("switchfl --help", "", _median(lambda: switchfl("--help")))
        for path, options in _FIRST_RUNS.items():
            arguments = ("run", *options, "suite=classic", "overwrite=true")
            first_time = functools.partial(switchfl, *arguments, SWITCHFL_CACHE=tempfile.mkdtemp(dir=folder))
            yield _took(path, "classic", _once(first_time))
        yield _took("run", "classic", _median(lambda: run("classic", "shortest_path", "classic")))
        yield _took("run", "flatland3", _median(lambda: run("flatland3", "shortest_path", "flatland3")))
        yield _took("verify", "flatland3", _median(lambda: switchfl("verify", "flatland3")))

        (folder / "router.py").write_text(_PYTHON_ROUTER)
        run("networks", "router.py:first_exit", "python")
        each = open_result(folder / "python").result.summary.time_per_decision
        yield Row("run, a plain Python router", "networks", f"{each * 1e6:.1f} us a decision, the router included")

        stored = open_result(folder / "classic")
        for number in range(_ENTRIES):
            submit([stored], Metadata.model_validate({"name": f"entry-{number}"}), folder / "board")
        yield _took("leaderboard", f"{_ENTRIES} entries", _once(lambda: switchfl("leaderboard", "board")))
        yield _took("verify", f"{_ENTRIES} entries", _once(lambda: switchfl("verify", "board")))


def _took(path: str, case: str, taken: float) -> Row:
    return Row(path, case, f"{taken:.2f} s")
