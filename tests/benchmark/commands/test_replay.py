import re
import subprocess
from pathlib import Path

import pytest
from episodes import passing, standoff
from PIL import Image
from runs import COMMAND, refusal

from switchfl_benchmark.cli import main

ROUTER = """
def route(world, mask):
    if world.train_count == 2 and world.train == 1:
        raise RuntimeError("<b>lost</b>")
    return int(mask.argmax())
"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """Episode 0 deadlocks, and in episode 1 the router fails."""
    folder = tmp_path_factory.mktemp("replay")
    standoff().save(folder / "maps" / "a.json.gz")
    passing().save(folder / "maps" / "b.json.gz")
    (folder / "fragile.py").write_text(ROUTER)
    arguments = ["suite=files", "suite.path=maps", "router=fragile.py:route", "workers=1", "out=played"]
    subprocess.run([*COMMAND, "run", *arguments], cwd=folder, check=False)
    return (folder / "played").rename(folder / "résultat")


def test_writes_a_page_a_gif_and_a_diagram(result, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    before = sorted(result.iterdir())
    assert main(["replay", str(result), "episode=0", "width=200"]) == 0
    output = capsys.readouterr().out
    assert "1/4 delivered, 3 deadlocked" in output
    assert "deadlock at tick 6: train 0 waits for 1; train 1 waits for 0 (1 more stuck behind)" in output
    written = {path.name.removeprefix("résultat-episode-0"): path for path in (tmp_path / "runs/replays").iterdir()}
    assert sorted(written) == ["-train-1.png", ".gif", ".html"]
    assert Image.open(written[".gif"]).width == 200
    assert sorted(result.iterdir()) == before


def test_an_entry_of_the_leaderboard(tmp_path, capsys):
    entry = Path(__file__).parents[3] / "leaderboard" / "classic" / "v1" / "shortest_path"
    assert main(["replay", str(entry), "episode=7", f"out={tmp_path}", "gif=false", "diagram=false"]) == 0
    output = capsys.readouterr().out
    assert "deadlock at tick 56: train 0 waits for 5" in output
    assert "sealed at tick 27: train 4 was sent south at switch_21-9, its only open exit" in output
    assert [path.name for path in tmp_path.iterdir()] == ["shortest_path-episode-7.html"]


def test_the_other_lost_trains_are_summed_up_by_cause(tmp_path, capsys):
    entry = Path(__file__).parents[3] / "leaderboard" / "classic" / "v1" / "hold"
    assert main(["replay", str(entry), f"out={tmp_path}", "gif=false", "diagram=false"]) == 0
    groups = re.findall(r"^[a-z ]+: train \d, (.*) since .*?(?:\((\d) more like it\))?$", capsys.readouterr().out, re.M)
    assert sum(1 + int(more or 0) for _, more in groups) == 6
    assert "held by the router" in [cause for cause, _ in groups]


def test_a_failed_episode_is_shown_up_to_the_failure(result, tmp_path, capsys):
    page = tmp_path / "my page.html"
    arguments = ["episode=1", f"out={page}", "gif=false", "diagram=pdf", "train=1"]
    assert main(["replay", str(result / "result.json"), *arguments]) == 0
    assert "The router failed" in capsys.readouterr().out
    assert "&lt;b&gt;lost" in page.read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["my page-train-1.pdf", "my page.html"]


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("episode=2", "episodes 0 to 1"),
        ("episode=-1", "episode"),
        ("train=4", "trains 0 to 3"),
        ("colour=red", "choose from"),
        ("another", "expected RESULT_OR_ENTRY"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(result, tmp_path, argument, cause):
    assert cause in refusal("replay", result, argument, f"out={tmp_path}")
    assert not list(tmp_path.iterdir())
