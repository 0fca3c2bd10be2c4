import os
import subprocess
import sys

import numpy as np

from switchfl.compiled import kernel

CALLER = """
from switchfl.compiled import kernel
from . import callee

@kernel
def twice(value):
    return callee.step(callee.step(value))
"""
CALLEE = """
from switchfl.compiled import kernel
from .constant import STRIDE

@kernel
def step(value):
    return value + STRIDE
"""
OWN_MODULE = """
import numpy as np
from helper import STRIDE
from switchfl.compiled import kernel

WEIGHTS = np.load("weights.npy")

@kernel
def step(value):
    return value + STRIDE + WEIGHTS[0]
"""
OWN_SCRIPT = """
from mine import step
from switchfl.compiled import kernel

@kernel
def twice(value):
    return step(step(value))

print(twice(0))
"""


def run(folder, *arguments):
    environment = {**os.environ, "SWITCHFL_CACHE": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), "Compiling" in done.stderr


def test_the_cache_follows_imports_and_survives_damage(tmp_path):
    # Only shipped kernels are cached, so this package takes a shipped one's name.
    package, program = tmp_path / "switchfl_benchmark", "from switchfl_benchmark.caller import twice; print(twice(0))"
    package.mkdir()
    for name, source in {"__init__": "", "caller": CALLER, "callee": CALLEE, "constant": "STRIDE = 1"}.items():
        (package / f"{name}.py").write_text(source)
    assert [run(tmp_path, "-c", program) for _ in range(2)] == [("2", True), ("2", False)]
    (package / "constant.py").write_text("STRIDE = 5")
    assert run(tmp_path, "-c", program) == ("10", True)
    for file in (tmp_path / "cache" / "kernels").iterdir():
        file.write_bytes(file.read_bytes()[:-100] + bytes(100))
    assert run(tmp_path, "-c", program) == ("10", True)


def test_a_users_kernel_follows_its_helpers_and_weights_and_may_be_in_a_script(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_MODULE)
    (tmp_path / "script.py").write_text(OWN_SCRIPT)
    for stride, weight in ((1, 10), (2, 30)):
        (tmp_path / "helper.py").write_text(f"STRIDE = {stride}")
        np.save(tmp_path / "weights.npy", [weight])
        assert run(tmp_path, "script.py")[0] == str(2 * (stride + weight))


def test_closures_of_one_factory_run_their_own_code():
    def adding(amount):
        return kernel(lambda value: value + amount)

    assert [adding(amount)(0) for amount in (1, 2)] == [1, 2]
