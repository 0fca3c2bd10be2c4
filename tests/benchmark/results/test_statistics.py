import numpy as np
import pytest

from switchfl_benchmark.results import EpisodeRecord
from switchfl_benchmark.results.statistics import paired_difference, summarise
from switchfl_benchmark.results.tables import ranked


def episodes(score=0.5, **tasks):
    return [
        EpisodeRecord(task=task, index=index, scenario="0" * 64, trains=100, delivered=delivered, score=score)
        for task, counts in tasks.items()
        for index, delivered in enumerate(counts)
    ]


def test_means_and_the_interquartile_mean():
    summary = summarise(episodes(a=[0, 10, 20, 30], b=[40, 50, 100, 100]))
    assert (summary.delivered, summary.delivered_iqm) == pytest.approx((0.4375, 0.35))
    assert (summary.tasks["a"].delivered, summary.tasks["b"].delivered) == pytest.approx((0.15, 0.725))


def test_differences_between_tasks_do_not_widen_the_interval():
    assert summarise(episodes(easy=[100] * 5, hard=[0] * 5)).intervals["delivered"] == (0.5, 0.5)


def test_the_interval_is_that_of_theory():
    counts = np.random.default_rng(0).integers(0, 101, (2, 200))
    low, high = summarise(episodes(a=counts[0], b=counts[1])).intervals["delivered"]
    error = np.sqrt(counts.var(axis=1).sum() / 200) / 2 / 100
    assert (high - low) / 2 == pytest.approx(1.96 * error, rel=0.08)


@pytest.mark.parametrize("tasks", [{"a": [0], "b": [100], "c": [50]}, {"a": [0, 100], "b": [50]}])
def test_tasks_of_one_episode_still_give_an_interval(tasks):
    low, high = summarise(episodes(**tasks)).intervals["delivered"]
    assert low < 0.5 < high


def test_pairing_finds_a_small_steady_gain():
    counts = np.arange(0, 100, 10)
    gain = paired_difference(episodes(a=counts + 1), episodes(a=counts), "delivered")
    assert (gain.mean, *gain.interval, gain.p_value) == pytest.approx((0.01, 0.01, 0.01, 2 / 2**10))
    assert (gain.higher, gain.equal, gain.lower) == (10, 0, 0)
    assert paired_difference(episodes(a=counts), episodes(a=counts), "delivered").p_value == 1


def test_ranking_is_by_delivered_then_score():
    routers = {"hold": (0, 0.9), "late": (40, 0.6), "punctual": (40, 0.7), "twin": (40, 0.7)}
    rows = [(summarise(episodes(score, a=[count])), name) for name, (count, score) in routers.items()]
    assert ranked(rows) == [(1, "punctual"), (1, "twin"), (3, "late"), (4, "hold")]
