"""Small finished episodes, for the tests of recordings and pictures."""

from railways import E, N, W, draw, train

from switchfl.baselines import COMPILED_BASELINES
from switchfl.recording import record_episode
from switchfl.simulation import Simulation


def played(scenario, departures="automatic", router="shortest_path", seed=0):
    router = COMPILED_BASELINES[router]
    simulation = Simulation([scenario], departures, router.observer, keep_choices=True, keep_train_actions=True)
    router.play(simulation, seed)
    return simulation


def recorded(scenario, departures="automatic", **options):
    return record_episode(scenario, departures, played(scenario, departures, **options).choices)


def standoff():
    """Trains 0 and 1 each need the line that the other is on. Train 2 follows 0, and train 3 gets through."""
    return draw(
        """
        ╶─────┭─────╴
              │
        ╶───╴
        """,
        train((0, 2, E), (0, 11)),
        train((0, 10, W), (0, 1)),
        train((0, 1, E), (0, 11), depart=12),
        train((2, 1, E), (2, 4)),
        horizon=30,
    )


def passing():
    """Train 1 waits on its branch while the slow train 0 comes along the main line, and breaks down there."""
    return draw(
        """
        ╶─────┭─────╴
              │
              ╵
        """,
        train((0, 1, E), (0, 11), speed=0.5),
        train((1, 6, N), (0, 1), depart=2),
        breakdowns=[(5, 0, 3)],
    )
