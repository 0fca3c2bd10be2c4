import numpy as np
import pytest
from railways import classic

from switchfl import ASyncSwitchEnv, VectorSwitchEnv
from switchfl.core import SwitchCore
from switchfl.dispatch import ClearanceObserver, DispatchObserver
from switchfl.rewards import arrival_bonus, truncation_penalty
from switchfl.vector_env.info import Transitions
from switchfl.vector_env.kernels import REPORT
from switchfl_benchmark.rewards import Rewards

ROWS = [
    {"tau": 16, "action": 2},  # held off the map
    {"tau": 10, "ticks_on_map": 10, "ticks_in_cell": 1},  # runs on, with three trains waiting behind
    {"tau": 3, "ticks_on_map": 3, "ticks_in_cell": 83, "action": 2},  # has stood for 80 ticks
    {"tau": 5, "ticks_on_map": 5, "terminal": True, "lateness": 20},
    {"tau": 7, "action": 2, "truncated": True},  # never departs
    {"tau": 4, "ticks_on_map": 4, "truncated": True, "stranded": True},
    {"tau": 50, "ticks_on_map": 50, "truncated": True, "stranded": True, "deadlocked": True},
]


def transitions():
    reports, seen = np.zeros(len(ROWS), REPORT), np.zeros((len(ROWS), ClearanceObserver.size), np.float32)
    for report, row in zip(reports, ROWS, strict=True):
        for name, value in row.items():
            report[name] = value
    seen[1, DispatchObserver.features.index("holds_up")] = 3 / (3 + 4)
    seen[:, ClearanceObserver.features.index("exit1_springs_trap")] = 1  # no row takes that exit
    seen[:2, ClearanceObserver.features.index("exit0_springs_trap")] = 1
    seen[2:4, ClearanceObserver.features.index("exit0_needs_detour")] = 1
    return Transitions(reports, seen, seen, seen)


@pytest.mark.parametrize(
    ("term", "paid"),
    [
        ("toll", [0, -0.1, -0.03, -0.05, 0, -0.04, -0.5]),
        ("standing_toll", [0, 0, -0.015, 0, 0, 0, 0]),
        ("deadlock_toll", [0, 0, 0, 0, 0, 0, -0.5]),
        ("lateness_toll", [0, 0, 0, -0.2, 0, 0, 0]),
        ("blocking_toll", [0, -0.3, 0, 0, 0, 0, 0]),
        ("trap_penalty", [0, -1, 0, 0, 0, 0, 0]),
        ("detour_penalty", [0, 0, 0, -1, 0, 0, 0]),
        ("arrival_bonus", [0, 0, 0, 1, 0, 0, 0]),
        ("truncation_penalty", [0, 0, 0, 0, -1, -1, -1]),
        ("stranded_penalty", [0, 0, 0, 0, 0, -1, -1]),
        ("deadlock_penalty", [0, 0, 0, 0, 0, 0, -1]),
    ],
)
def test_each_term_charges_what_it_names(term, paid):
    np.testing.assert_allclose(Rewards(**{term: 1})(transitions(), 7, 100), paid, atol=1e-6)


def test_the_endings_are_those_of_the_cores_terms():
    closed, terms = transitions(), (arrival_bonus(3), truncation_penalty(2))
    by_the_core = [sum(term(report) for term in terms) for report in closed.reports]
    assert Rewards(arrival_bonus=3, truncation_penalty=2)(closed, 7, 100).tolist() == by_the_core


def test_a_stop_penalty_that_the_arrival_reward_would_ignore_is_refused():
    for make in (
        lambda: Rewards(kind="arrival", stop_penalty=5),
        lambda: VectorSwitchEnv(classic(), reward="arrival", stop_penalty=5),
        lambda: SwitchCore(ASyncSwitchEnv(classic()[0]), reward="arrival", stop_penalty=5),
    ):
        with pytest.raises(ValueError, match="the arrival reward has none"):
            make()
