import numpy as np
import pytest
from railways import E, W, busy, draw, train

from switchfl.dispatch import ClearanceObserver, Trap, of_exit_taken
from switchfl.engine.state import STOP
from switchfl.simulation import Simulation

SINGLE_TRACK = """
────┮───┭───┮───┭────
────┘   ╵   ╵   └────
"""
PASSING_LOOP = """
────┮───┭──┮────┭────
────┘   └──┘    └────
"""
LONG_LOOP = "\n".join(["────┮───┭──┮────┭────", "────┘   │  │    └────", *["        │  │"] * 16, "        └──┘"])


def traps_seen(picture, oncoming_waits_at):
    """The features of train 0's way onto the single track, once train 1 waits at that column."""
    scenario = draw(picture, train((0, 1, E), (1, 19), depart=20), train((0, 19, W), (0, 0)))
    simulation = Simulation([scenario], observer=ClearanceObserver())
    simulation.reset()
    while simulation.world.train != 0:
        waits = simulation.world.track.nodes[simulation.world.entry].column == oncoming_waits_at
        usual = simulation.observation[ClearanceObserver.features.index("exit1_usual")]
        simulation.act(STOP if waits else int(usual))
    return {each.name.lower() for each in Trap if of_exit_taken(each, simulation.observation[None], np.zeros(1))[0]}


@pytest.mark.parametrize(
    ("picture", "oncoming_waits_at", "seen"),
    [
        (PASSING_LOOP, 16, set()),
        (PASSING_LOOP, 8, {"tangle"}),
        (LONG_LOOP, 8, {"tangle", "needs_detour"}),
        (SINGLE_TRACK, 8, {"tangle", "needs_detour", "trapped", "sealed", "springs_trap"}),
    ],
    ids=["nobody near", "a loop", "a long loop", "no way past"],
)
def test_it_tells_how_a_train_could_get_past_an_oncoming_one(picture, oncoming_waits_at, seen):
    assert traps_seen(picture, oncoming_waits_at) == seen


def test_never_springing_a_trap_avoids_most_deadlocks():
    def deadlocked(careful, scenario):
        simulation, rng = Simulation([scenario], "signalled", ClearanceObserver()), np.random.default_rng(0)
        simulation.reset()
        while not simulation.over:
            springs = of_exit_taken(Trap.SPRINGS_TRAP, simulation.observation[None], np.arange(STOP))
            exits = np.flatnonzero(simulation.mask[:STOP] * (1 - careful * springs))
            simulation.act(rng.choice(exits) if len(exits) else STOP)
        return simulation.outcome().deadlocked

    careless, careful = (sum(deadlocked(each, busy(seed)) for seed in range(9)) for each in (False, True))
    assert careful < careless / 2
