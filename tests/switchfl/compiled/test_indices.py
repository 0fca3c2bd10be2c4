"""Hot kernels skip numba's handling of negative indices, so they must never use one."""

import os
import subprocess
import sys
from pathlib import Path

SUPPORT = Path(__file__).parents[2] / "support"
PLAY = """
import numpy as np
import pytest
from railways import busy, tangle, turns

from switchfl import ASyncSwitchEnv, VectorSwitchEnv
from switchfl.bridge.referee import referee
from switchfl.dispatch import DispatchObserver
from switchfl.engine.signalling import holders
from switchfl.observer import observe_distances

scenarios, rng = [*map(busy, range(3)), *map(tangle, range(300))], np.random.default_rng(0)
for departures in ("automatic", "signalled"):
    for observer in (None, DispatchObserver()):
        env = VectorSwitchEnv(scenarios, len(scenarios), observer=observer, departures=departures)
        _, info = env.reset(seed=0)
        for _ in range(500):
            *_, info = env.step((rng.random((len(scenarios), 3)) * info["action_mask"]).argmax(axis=1))
    for scenario in scenarios[:100]:
        switches = ASyncSwitchEnv(scenario, departures=departures)
        for _ in turns(switches):
            switches.last()
        for agent in switches.agents:
            switches.observe(agent)
        observe_distances(switches.world, np.zeros(2, np.float32))
        referee(scenario, rng.integers(5, size=(scenario.horizon, len(scenario.trains))))
for actions in ([[2]], np.full((9, len(scenarios[0].trains)), -1)):
    with pytest.raises(ValueError, match="from 0 to 4"):
        referee(scenarios[0], actions)
with pytest.raises(IndexError):
    holders(env.episodes[0].world, -1, False)
"""


def test_no_index_is_negative_or_past_the_end():
    environment = {**os.environ, "NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run([sys.executable, "-c", PLAY], cwd=SUPPORT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
