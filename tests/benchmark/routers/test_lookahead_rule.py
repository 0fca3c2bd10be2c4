from railways import E, W, busy, draw, train

from switchfl import rollout
from switchfl_benchmark.routers.lookahead import lookahead

SINGLE_TRACK = """
────┮───┭───┮───┭────
────┘   ╵   ╵   └────
"""


def test_it_waits_where_shortest_path_deadlocks():
    scenario = draw(SINGLE_TRACK, train((0, 1, E), (1, 19), depart=4), train((0, 19, W), (1, 1)))
    assert rollout(scenario, "shortest_path").deadlocked == 2
    assert rollout(scenario, lookahead()).delivered == 2


def test_it_delivers_more_than_shortest_path_on_generated_maps():
    scenarios = [busy(seed) for seed in range(30)]
    ours, plain = (rollout(scenarios, router, departures="signalled") for router in (lookahead(), "shortest_path"))
    assert ours.delivered.sum() > plain.delivered.sum()
    assert ours.deadlocked.sum() < plain.deadlocked.sum() / 2
