"""From nothing to a verified entry, by following the docs alone."""

import re
import shlex
from pathlib import Path

import pytest
from runs import run, switchfl

from switchfl_benchmark.leaderboard.entry import StoredEntry

DOCS = Path(__file__).parents[3] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_first_router_becomes_a_reproduced_entry():
    Path("careful.py").write_text(blocks("routers.md", "python")[0])
    for line in "".join(blocks("routers.md", "sh") + blocks("submitting.md", "sh")).splitlines():
        finished = switchfl(*shlex.split(line)[1:])
        assert finished.code == 0, (line, finished.err)
    stored = StoredEntry(Path("leaderboard/classic/v1/careful"))
    assert stored.entry.reproduction.identical
    assert stored.summary.delivered > 0
    assert "Careful" in Path("leaderboard/README.md").read_text("utf-8")


@pytest.mark.parametrize(
    "name", ["few_at_a_time", "Hesitant", "NearestInBatches", "SamplesInBatches", "nearest", "with_toll"]
)
def test_the_other_routers_deliver(name):
    Path("documented.py").write_text("\n".join(blocks("routers.md", "python")))
    assert run("out", f"router=documented.py:{name}", "workers=1").result.summary.delivered > 0


def test_the_documented_suite_runs():
    Path("valley.yaml").write_text(blocks("suites.md", "yaml")[0])
    assert list(run("out", "suite=valley.yaml", "workers=1").result.summary.tasks) == ["quiet", "busy"]
