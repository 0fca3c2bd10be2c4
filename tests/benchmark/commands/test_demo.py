import re

import pytest
from PIL import Image
from runs import refusal, switchfl


def demo(*arguments):
    finished = switchfl("demo", *arguments)
    assert finished.code == 0, finished.err
    return finished.out


def test_the_default_episode():
    output = demo()
    assert len(re.findall(r"t= *\d+  switch_\d+-\d+ +train \d .* -> route \w+ -> \w+\n", output)) == 10
    words = " ".join(output.split())
    for figure in ("26 switches", "delivered 6/6", "delay -139", "steps 93", "decisions 53 by 22 different"):
        assert figure in words


def test_compare():
    output = demo("router=random,shortest_path", "episodes=10", "show=0")
    assert output.split()[-4:] == ["random", "10/60", "shortest_path", "51/60"]
    assert "switch_" not in output


def test_map_options_and_gif(tmp_path):
    gif = tmp_path / "new folder" / "démo.gif"
    arguments = ["router=random", "seed=3", "trains=2", "size=25", "cities=2", "show=1"]
    output = demo(*arguments, f"out={gif}", "width=160", "fps=20")
    assert "25x25" in output and "2 trains" in output and "random routing, seed 3" in output
    assert output.startswith(demo(*arguments))
    with Image.open(gif) as image:
        assert (image.width, image.info["duration"]) == (160, 50) and image.n_frames > 10


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("size=5", "too small"),
        ("trains=0", "no trains"),
        ("cities=1", "at least 2 cities"),
        ("router=best", "shortest_path"),
        ("seed=-1", "seed: "),
        ("episodes=0", "episodes: "),
        ("fps=nan", "fps: "),
    ],
)
def test_bad_input_gets_one_line(arguments, cause):
    assert cause in refusal("demo", *arguments.split())
