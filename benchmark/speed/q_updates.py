"""How fast `q_routing` learns."""

import statistics

import numpy as np

from ..learners.learner import TrainingSet
from ..learners.q_routing import QRoutingLearner
from .measuring import case, seconds

_ITERATIONS = 5


def updates_per_second(seed: int = 0, task: str = "small") -> float:
    """Updates of the switches' own tables on one core, with playing and observing. `small` is the map of `classic`."""
    played = case(task, seed)
    training_set = TrainingSet({task: played.scenarios}, played.departures)
    learner, rng = QRoutingLearner(training_set, trains_per_task=30_000, shared_phase=0), np.random.default_rng(seed)
    rates = []
    for _ in range(_ITERATIONS):
        taken = seconds(lambda: learner.step(rng, 0.0))
        rates.append(learner.learning.updates / taken)
    return statistics.median(rates)
