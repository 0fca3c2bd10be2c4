import numpy as np
import pytest
from railways import busy
from toy_learner import plan

from switchfl.lookahead import PER_EXIT, SHARED, Shared
from switchfl.simulation import Simulation
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.learners.evolved import Evolved
from switchfl_benchmark.learners.learner import TrainingSet
from switchfl_benchmark.routers.checkpoint import Checkpoint, feature_names
from switchfl_benchmark.routers.exit_scorer import INPUTS, exit_scorer


def course(**options):
    return TrainingSet({"busy": [busy(seed) for seed in range(12)]}, "signalled", **options)


def test_the_compiled_scorer_is_the_documented_network():
    rng = np.random.default_rng(0)
    weights = {
        "hidden": rng.normal(size=(INPUTS, 5)),
        "output": rng.normal(size=5),
        "bypass": rng.normal(size=(2, INPUTS)),
    }
    weights["bypass"][:, SHARED] += 4
    router = exit_scorer(weights)
    compiled, by_hand = (Simulation([busy(0)], "signalled", router.observer, keep_choices=True) for _ in range(2))
    router.play(compiled)
    by_hand.reset()
    while not by_hand.over:
        seen = by_hand.observation
        inputs = np.array([[*seen[:SHARED], *route] for route in seen[SHARED:].reshape(2, PER_EXIT)])
        scores = inputs @ weights["bypass"][int(seen[Shared.DEPARTING])]
        scores += np.maximum(inputs @ weights["hidden"], 0) @ weights["output"]
        by_hand.act(np.argmax(np.where(by_hand.mask, [*scores, 0], -np.inf)))
    assert compiled.choices.tolist() == by_hand.choices.tolist()
    assert set(compiled.choices) == {0, 1, 2}


def test_it_learns_from_a_blank_start():
    blank = {name: 0 * array for name, array in Evolved(course()).weights().items()}
    start = Checkpoint(blank, plan(observer="LookaheadObserver", features=feature_names(Evolved.observer)))
    learner, unseen = Evolved(course(warm_start=start), pairs=16, train_ticks=1), [busy(seed) for seed in range(12, 24)]
    assert learner.play(unseen).delivered.sum() == 0
    for iteration in range(10):
        learner.step(np.random.default_rng(iteration), 0)
    assert learner.play(unseen).delivered.mean() > 5


def test_it_refuses_a_warm_start_from_other_features():
    reordered = plan(observer="LookaheadObserver", features=feature_names(Evolved.observer)[::-1])
    with pytest.raises(UserError, match="other features"):
        Evolved(course(warm_start=Checkpoint(Evolved(course()).weights(), reordered)))


def test_neither_threads_nor_a_resume_change_the_result():
    straight, first, resumed = (Evolved(course(threads=threads), pairs=4) for threads in (1, 2, 2))
    for learner in (straight, first):
        learner.step(np.random.default_rng(0), 0)
    resumed.restore(first.state())
    for learner in (straight, resumed):
        learner.step(np.random.default_rng(1), 0.5)
    assert all(np.array_equal(array, resumed.weights()[name]) for name, array in straight.weights().items())
    assert not np.array_equal(straight.weights()["bypass"], first.weights()["bypass"])


def test_it_refuses_a_device_that_it_cannot_use():
    with pytest.raises(UserError, match="cuda"):
        Evolved(course(device="cuda"))
