import numpy as np
import pytest
from flatland.envs.agent_chains import MotionCheck

from switchfl.engine.motion import claim, resolve_conflicts
from switchfl.engine.state import RESOURCE, TRAIN


def who_moves(held, wanted, size):
    trains, resources = np.zeros(len(held), TRAIN), np.full(size, -1, RESOURCE)
    trains["resource"], trains["wanted_resource"] = held, wanted
    for handle, resource in enumerate(held):
        if resource >= 0:
            resources[resource].occupant = handle
    contesting = [handle for handle, there in enumerate(wanted) if there >= 0 and claim(resources[there], handle)]
    resolve_conflicts(trains, resources, np.array(contesting, np.int32), len(contesting))
    moves = trains["wanted_resource"] >= 0
    assert sorted(resources["claimant"][resources["claimant"] >= 0]) == np.flatnonzero(moves).tolist()
    return moves.tolist()


@pytest.mark.parametrize(
    ("held", "wanted", "moves"),
    [
        pytest.param([0, 1, 2], [1, 2, 3], [True, True, True], id="chain"),
        pytest.param([0, 1, 2], [1, 2, -1], [False, False, False], id="queue"),
        pytest.param([0, 1, 2], [1, 0, 1], [False, False, False], id="swap"),
        pytest.param([0, 1, 2], [1, 2, 0], [True, True, True], id="ring"),
        pytest.param([3, 0, 1, 2], [1, 1, 2, 0], [False] * 4, id="ring lost to an outsider"),
        pytest.param([-1, 0], [1, 1], [True, False], id="a departing train wins by handle"),
    ],
)
def test_known_cases(held, wanted, moves):
    assert who_moves(held, wanted, 4) == moves


def test_agrees_with_flatland_on_random_wishes():
    rng = np.random.default_rng(0)
    for _ in range(3000):
        count = int(rng.integers(2, 10))
        size = count + int(rng.integers(3))
        held = np.where(rng.random(count) < 0.15, -1, rng.permutation(size)[:count])
        wanted = np.where(rng.random(count) < 0.1, -1, rng.permutation(size)[:count])
        wanted = np.where(rng.random(count) < 0.2, rng.integers(size, size=count), wanted)
        wanted[wanted == held] = -1
        check = MotionCheck()
        for handle, (here, there) in enumerate(zip(held.tolist(), wanted.tolist(), strict=True)):
            here = None if here < 0 else (here, 0)
            check.add_agent(handle, here, here if there < 0 else (there, 0))
        check.find_conflicts()
        assert who_moves(held, wanted, size) == [check.check_motion(handle, None) for handle in range(count)]
