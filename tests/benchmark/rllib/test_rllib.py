import os
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.mark.skipif(not find_spec("ray"), reason="needs the rllib extra")
def test_rllib_on_a_local_ray():
    if subprocess.run("unshare -n ip link set lo up", shell=True).returncode:
        pytest.skip("Ray is only started in a network namespace of its own")
    tests = shlex.join([sys.executable, "-m", "pytest", "-q", str(Path(__file__).with_name("inside_namespace.py"))])
    command = ["unshare", "-n", "sh", "-c", f"ip link set lo up && exec {tests}"]
    subprocess.run(command, env=os.environ | {"RAY_USAGE_STATS_ENABLED": "0"}, check=True, timeout=600)
