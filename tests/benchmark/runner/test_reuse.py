"""Nothing on disk is reused once the code, weights or data behind it have changed."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from runs import figures, own, refusal, run, switchfl

from switchfl_benchmark.own_code import own_code_digest

ROUTER = """\
import os
import numpy as np
import safetensors.numpy

def weights():
    return {read}

{when}

def route(observation, mask):
    return int(mask.argmax()) if ({use})[0] else 2
"""
NUMPY = "np.load('weights.npy')"
READERS = {
    "on import": ROUTER.format(read=NUMPY, when="loaded = weights()", use="loaded"),
    "while playing": ROUTER.format(read=NUMPY, when="", use="weights()"),
    "natively": ROUTER.format(read="safetensors.numpy.load_file('w.st')['w']", when="w = weights()", use="w"),
    "from a variable": ROUTER.format(read="[int(os.environ['WEIGHT'])]", when="", use="weights()"),
}
OPTIONS = ["router=learned.py:route", "workers=1"]


@pytest.fixture(autouse=True)
def set_weights(tmp_path, monkeypatch):
    def save(*weights):
        np.save("weights.npy", weights)
        safetensors.numpy.save_file({"w": np.array(weights)}, "w.st")
        monkeypatch.setenv("WEIGHT", str(weights[0]))

    monkeypatch.chdir(tmp_path)
    save(0, 0)
    return save


def interrupt(monkeypatch):
    room = iter(range(5))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert "No space left" in refusal("run", "out=out", *OPTIONS)


@pytest.mark.parametrize("reader", READERS)
def test_a_finished_result_is_not_shown_for_new_weights(set_weights, reader):
    Path("learned.py").write_text(READERS[reader])
    assert run("out", *OPTIONS).result.summary.delivered == 0
    assert "already holds" in switchfl("run", "out=out", *OPTIONS).err
    set_weights(1, 0)
    assert "another run" in refusal("run", "out=out", *OPTIONS)


@pytest.mark.parametrize("reader", READERS)
def test_a_resumed_run_is_of_one_router(set_weights, monkeypatch, reader):
    Path("learned.py").write_text(READERS[reader])
    interrupt(monkeypatch)
    set_weights(1, 0)
    assert figures(run("out", *OPTIONS)) == figures(run("whole", own("first_open")))


def test_a_change_that_no_stored_episode_shows_is_noticed_too(set_weights, monkeypatch):
    Path("learned.py").write_text(READERS["while playing"])
    interrupt(monkeypatch)
    set_weights(0, 1)
    assert "weights.npy has changed" in switchfl("run", "out=out", *OPTIONS).err
    set_weights(0, 2)
    assert "weights.npy has changed" in refusal("run", "out=out", *OPTIONS)


def test_weights_that_change_during_a_run_stop_it():
    Path("learned.py").write_text(
        "import os\nimport numpy as np\n"
        "def route(observation, mask):\n"
        "    np.save('next.npy', np.load('weights.npy') + 1)\n"
        "    os.replace('next.npy', 'weights.npy')\n"
        "    return 2"
    )
    assert "weights.npy changed while the router was using it" in refusal("run", "out=out", *OPTIONS)


def test_a_routers_own_log_and_scratch_files_are_no_input():
    Path("log.txt").touch()
    Path("learned.py").write_text(
        "import os\n"
        "def route(observation, mask, log):\n"
        "    with open(log, 'a') as file, open('part', 'w') as part:\n"
        "        file.write('asked')\n"
        "        part.write(str(mask.argmax()))\n"
        "    os.replace('part', 'answer')\n"
        "    return int(open('answer').read())"
    )
    assert figures(run("out", *OPTIONS, "router.log=log.txt")) == figures(run("plain", own("first_open")))


def test_failed_episodes_of_a_finished_result_are_played_again(monkeypatch):
    options = [own("Faulty"), "router.fault=stalls", "workers=1"]
    with monkeypatch.context() as patch:
        patch.setenv("STALL", "stalled")
        assert run("out", *options, "timeout=1", code=1).result.summary.failed == 1
    assert "9 of 10 episodes are done" in switchfl("run", "out=out", *options).err
    assert figures(run("out", *options)) == figures(run("whole"))


@pytest.mark.parametrize("edited", ["lab/learner.py", "lab/__init__.py", "lab/parts/late.py", "constants.py"])
def test_the_digest_follows_imports_without_running_them(tmp_path, monkeypatch, edited):
    sources = {
        "lab/__init__.py": "raise SystemExit",
        "lab/learner.py": "import numpy, missing\ndef step():\n    from .parts import late",
        "lab/parts/late.py": "from constants import RATE",
        "constants.py": "RATE = 1",
        "unrelated.py": "",
    }
    for name, source in sources.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    before = own_code_digest("lab.learner")
    Path("unrelated.py").write_text("# edited")
    assert own_code_digest("lab.learner") == before
    Path(edited).write_text(sources[edited] + "\n# edited")
    assert own_code_digest("lab.learner") != before


@pytest.mark.parametrize("stop", ["np.random.default_rng().random() < 0.5", "next(ASKED) % 7 < next(ASKED) % 5"])
def test_a_router_with_global_state_or_unseeded_numbers_is_told_so_and_makes_no_entry(stop):
    Path("learned.py").write_text(
        "import numpy as np\nASKED = iter(np.random.default_rng(0).integers(99, size=10**6))\n"
        f"def route(observation, mask): return 2 if {stop} else int(mask.argmax())"
    )
    assert "differently the second time" in switchfl("run", "out=out", *OPTIONS).out
    assert "differently the second time" in refusal("submit", "out", "name=lucky")
