import os
import subprocess
import sys

CALLER = """
from switchfl.compiled import kernel
from switchfl_test_callee import step

@kernel
def twice(value):
    return step(step(value))
"""
CALLEE = """
from switchfl.compiled import kernel
from switchfl_test_constant import STRIDE

@kernel
def step(value):
    return value + STRIDE
"""


def test_the_cache_follows_imports_and_survives_damage(tmp_path):
    def run():
        environment = {**os.environ, "SWITCHFL_CACHE": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        program = "import switchfl_test_caller; print(switchfl_test_caller.twice(0))"
        done = subprocess.run(
            [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.stdout.strip(), "Compiling" in done.stderr

    (tmp_path / "switchfl_test_caller.py").write_text(CALLER)
    (tmp_path / "switchfl_test_callee.py").write_text(CALLEE)
    (tmp_path / "switchfl_test_constant.py").write_text("STRIDE = 1")
    assert [run(), run()] == [("2", True), ("2", False)]
    (tmp_path / "switchfl_test_constant.py").write_text("STRIDE = 5")
    assert run() == ("10", True)
    for file in (tmp_path / "cache" / "kernels").iterdir():
        file.write_bytes(file.read_bytes()[:-100] + bytes(100))
    assert run() == ("10", True)
