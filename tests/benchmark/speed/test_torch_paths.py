import itertools

from switchfl_benchmark.speed.torch_paths import batched_env_speed, ippo_speed, pettingzoo_speed


def test_rates_count_the_work_done():
    one_second_each = itertools.count().__next__
    assert list(batched_env_speed(4, 5, one_second_each).values()) == [20, 20]
    wrappers = pettingzoo_speed(2, one_second_each)
    assert wrappers["stock_steps_per_second"] == wrappers["steps_per_second"] == 2
    assert wrappers["switches"] >= 100
    assert ippo_speed(1, 8, 16, one_second_each) == {
        "stock_decisions_per_second": 16,
        "decisions_per_second": 128,
        "ratio": 8,
    }
