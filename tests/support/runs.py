"""Runs the `switchfl` command in this process, and edits what it wrote."""

import contextlib
import hashlib
import io
import json
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

from switchfl_benchmark.cli import main
from switchfl_benchmark.documents.archives import pack
from switchfl_benchmark.results import open_result

COMMAND = [sys.executable, "-m", "switchfl_benchmark"]
OWN_ROUTERS = Path(__file__).with_name("own_routers.py")


class Finished(NamedTuple):
    code: int
    out: str
    err: str


def switchfl(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main([str(argument) for argument in arguments])
    return Finished(code, out.getvalue(), err.getvalue())


def refusal(*arguments):
    """The one line with which the command fails."""
    finished = switchfl(*arguments)
    assert finished.code != 0
    # A progress bar wipes itself with a carriage return.
    (line,) = [line for line in finished.err.rpartition("\r")[2].splitlines() if not line.startswith("Compiling")]
    return line


def own(name):
    return f"router={OWN_ROUTERS}:{name}"


def run(out, *options, code=0):
    finished = switchfl("run", f"out={out}", *options)
    assert finished.code == code, finished.err
    return open_result(out)


def figures(stored):
    """All that must be the same in two equal runs."""
    return [episode.model_dump(exclude={"time_per_decision"}) for episode in stored.result.episodes]


@contextlib.contextmanager
def edited_json(path):
    document = json.loads(path.read_text())
    yield document
    path.write_text(json.dumps(document))


def replace_log_file(folder, content):
    """As a forger would, with the hash put right."""
    (folder / "decisions.zip").write_bytes(content)
    with edited_json(folder / "result.json") as result:
        result["log_hash"] = hashlib.sha256(content).hexdigest()


@contextlib.contextmanager
def edited_logs(folder):
    with zipfile.ZipFile(folder / "decisions.zip") as archive:
        logs = {name: archive.read(name) for name in archive.namelist()}
    yield logs
    replace_log_file(folder, pack(logs.items()))
