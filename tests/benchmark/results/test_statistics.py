from pathlib import Path

import numpy as np
import pytest

from switchfl_benchmark.results import EpisodeRecord, open_result
from switchfl_benchmark.results.statistics import paired_difference, summarise, summarise_seeds
from switchfl_benchmark.results.tables import ranked
from switchfl_benchmark.suites import load_suite

LEADERBOARD = Path(__file__).parents[3] / "leaderboard"
TRIALS = 300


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
    apart, alike = episodes(easy=[89, 90, 91], hard=[9, 10, 11]), episodes(a=[49, 50, 51], b=[49, 50, 51])
    assert summarise(apart).intervals["delivered"] == summarise(alike).intervals["delivered"]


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
    gain = paired_difference([episodes(a=counts + 1)], [episodes(a=counts)], "delivered")
    assert (gain.mean, *gain.interval, gain.p_value) == pytest.approx((0.01, 0.01, 0.01, 2 / 2**10))
    assert (gain.higher, gain.equal, gain.lower) == (10, 0, 0)
    assert paired_difference([episodes(a=counts)], [episodes(a=counts)], "delivered").p_value == 1


def test_ranking_is_by_delivered_then_score():
    routers = {"hold": (0, 0.9), "late": (40, 0.6), "punctual": (40, 0.7), "twin": (40, 0.7)}
    rows = [(summarise(episodes(score, a=[count])), name) for name, (count, score) in routers.items()]
    assert ranked(rows) == [(1, "punctual"), (1, "twin"), (3, "late"), (4, "hold")]


def test_episodes_that_all_came_out_alike_still_leave_doubt():
    low, high = summarise(episodes(a=[100, 100])).intervals["delivered"]
    assert (low, high) == pytest.approx((200 / (200 + 1.96**2), 1))


def test_twins_are_the_episodes_that_one_draw_gave():
    networks, flatland3 = load_suite("networks").freeze(), load_suite("flatland3").freeze()
    twins = np.reshape(networks.twins(networks.manifest.episodes), (4, 2, 50))
    assert (twins[:, 0] == twins[:, 1]).all() and len(np.unique(twins)) == 200
    assert len(set(flatland3.twins(flatland3.manifest.episodes[:30]))) == 30


def test_a_copy_of_each_episode_adds_no_certainty():
    counts, gains, twins = np.arange(0, 100, 10), np.array([3, -1, 4, 1, -5, 9, 2, 6, 5, 3]), [*range(10)] * 2
    once, twice = episodes(a=counts), episodes(a=counts, b=counts)
    assert summarise(twice, twins).intervals["delivered"] == summarise(once).intervals["delivered"]
    alone = paired_difference([episodes(a=counts + gains)], [once], "delivered")
    doubled = paired_difference([episodes(a=counts + gains, b=counts + gains)], [twice], "delivered", twins)
    assert (*doubled.interval, doubled.p_value) == pytest.approx((*alone.interval, alone.p_value))


@pytest.mark.parametrize("size", [2, 3, 10])
def test_intervals_cover_the_true_figure_95_times_in_100(size):
    """The truth is an entry's 400 episodes, from which each trial draws `size` timetables for each pair of twins."""
    stored, rng = open_result(LEADERBOARD / "networks" / "v1" / "shortest_path"), np.random.default_rng(size)
    twins = [(task // 2, draw) for task in range(8) for draw in range(size)]
    covered = dict.fromkeys(["delivered", "score", "delivered_iqm"], 0)
    for _ in range(TRIALS):
        numbers = 50 * np.arange(8)[:, None] + rng.integers(50, size=(4, size)).repeat(2, axis=0)
        intervals = summarise([stored.result.episodes[number] for number in numbers.flat], twins).intervals
        for name in covered:
            covered[name] += intervals[name][0] <= getattr(stored.result.summary, name) <= intervals[name][1]
    assert [count / TRIALS for count in covered.values()] == pytest.approx([0.955] * 3, abs=0.04)


def test_intervals_and_comparisons_cover_the_choice_of_training_seeds():
    rng, covered, rejected = np.random.default_rng(0), 0, 0

    def three_seeds(difficulty):
        return [episodes(a=(50 + difficulty + rng.normal(rng.normal(0, 5), 3, 20)).round()) for _ in range(3)]

    for _ in range(TRIALS):
        difficulty = rng.normal(0, 5, 20)
        low, high = summarise_seeds(runs := three_seeds(difficulty)).intervals["delivered"]
        covered += low <= 0.5 <= high
        rejected += paired_difference(runs, three_seeds(difficulty), "delivered").p_value < 0.05
    assert (covered / TRIALS, rejected / TRIALS) == pytest.approx((0.95, 0.05), abs=0.035)
