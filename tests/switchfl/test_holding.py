import numpy as np
import pytest
from railways import busy

from switchfl import Hold, VectorSwitchEnv, rollout
from switchfl.baselines import COMPILED_BASELINES
from switchfl.engine.state import STOP
from switchfl.simulation import Simulation
from switchfl.simulation.holding import as_hold

HOLD = Hold(departure=5, on_map=3)


def dawdle(tick, train, mask):
    return STOP if (tick + 3 * train) % 7 < 2 else int(np.argmax(mask))


def test_the_log_is_that_of_a_router_that_repeats_its_stop_itself():
    held, plain = (Simulation([busy(0)], "signalled", hold=hold, keep_choices=True) for hold in (HOLD, 1))
    held.reset()
    asked = 0
    while not held.over:
        held.act(dawdle(held.world.tick, held.world.train, held.mask))
        asked += 1
    plain.reset()
    until = {}
    while not plain.over:
        tick, train = plain.world.tick, plain.world.train
        action = STOP
        if tick >= until.get(train, 0) and (action := dawdle(tick, train, plain.mask)) == STOP:
            until[train] = tick + (3 if plain.world.trains[train].node >= 0 else 5)
        plain.act(action)
    assert held.choices.tolist() == plain.choices.tolist() and held.outcome() == plain.outcome()
    assert asked < len(held.choices)


def test_a_transition_spans_the_hold_and_counts_the_ticks_on_the_map():
    env = VectorSwitchEnv(busy(0), departures="signalled", hold=HOLD)
    _, info = env.reset(seed=0)
    reports = []
    while not info["episodes_done"][0]:
        *_, info = env.step([dawdle(info["t"][0], info["train"][0], info["action_mask"][0])])
        reports.append(info["transitions"].reports)
    closed = np.concatenate(reports)
    stops = closed[(closed["action"] == STOP) & ~closed["truncated"]]
    assert stops["tau"][stops["ticks_on_map"] == 0].min() == 5
    assert stops["tau"][stops["ticks_on_map"] > 0].min() == 3
    (outcome,) = info["outcomes"]
    assert closed["stranded"].sum() == outcome["trains"] - outcome["delivered"] - outcome["never_departed"] > 0


def test_rollout_takes_a_routers_hold_unless_it_is_given_another():
    random = COMPILED_BASELINES["random"]
    holding = type(random)(random.function, random.observer, random.memory, hold=HOLD)
    plain, held = rollout(busy(0), "random"), rollout(busy(0), "random", hold=HOLD)
    assert plain != held
    assert (rollout(busy(0), holding), rollout(busy(0), holding, hold=1)) == (held, plain)


def test_a_hold_is_one_length_a_pair_or_named():
    assert [as_hold(each) for each in (4, [8, 2], {"departure": 8})] == [(4, 4), (8, 2), (8, 1)]


@pytest.mark.parametrize("hold", [0, 2.5, True, None, "88", [1], [1, 2, 3], [8, -1], {"map": 2}, 10**12])
def test_other_holds_are_refused(hold):
    with pytest.raises(ValueError, match="hold must be"):
        as_hold(hold)
