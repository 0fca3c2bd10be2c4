import itertools

import pytest

from switchfl_benchmark.speed import own_ippo, torch_paths
from switchfl_benchmark.speed.measuring import case
from switchfl_benchmark.speed.torch_routers import COMPILED, ROUTERS, time_routers


@pytest.fixture
def one_second_each():
    return itertools.count().__next__


def test_rates_count_the_work_done(one_second_each):
    assert list(torch_paths.batched_env_speed(4, 5, one_second_each).values()) == [20, 20]
    wrappers = torch_paths.pettingzoo_speed(2, one_second_each)
    assert wrappers["stock_steps_per_second"] == wrappers["steps_per_second"] == 2
    assert wrappers["switches"] >= 100
    assert torch_paths.stock_ippo_rate(case("small", 0), 8, one_second_each) == 8
    assert torch_paths.semi_mdp_ippo_rate(case("small", 0), 2, 8, one_second_each) == 16


def test_the_envs_share_counts_each_of_its_steps(one_second_each):
    sizes = {"on_policy_n_envs_per_worker": 2, "on_policy_collected_frames_per_batch": 8, "on_policy_minibatch_size": 8}
    # Each of the four steps reads the clock twice.
    assert torch_paths.slot_ippo_speed(case("small", 0), False, one_second_each, **sizes) == (8 / 9, 4 / 9)


def test_ippo_counts_only_the_choices_that_it_is_asked(one_second_each):
    settings = [*own_ippo.LIKE_STOCK, "learner.trains=60"]
    each_tick, held = (
        own_ippo.choices_per_second(case("small", 0), [*settings, hold], 1, one_second_each)
        for hold in ("hold=1", "hold=10000")
    )
    assert each_tick > held > 0


def test_the_timed_routers_all_play_the_same_episodes():
    logs = {name: timing.logs for name, (timing,) in time_routers("flatland3", ["stage_00"]).items()}
    assert all(logs[COMPILED])
    assert logs == dict.fromkeys(ROUTERS, logs[COMPILED])
    assert time_routers("flatland3", ["stage_00"], {"hold": 1})[COMPILED][0].logs != logs[COMPILED]
