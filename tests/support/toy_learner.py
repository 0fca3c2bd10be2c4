"""A learner that needs no engine, for testing the training loop."""

import numpy as np

from switchfl.engine.state import OUTCOME
from switchfl.observer import DistanceObserver
from switchfl_benchmark.learners.learner import Learner
from switchfl_benchmark.routers.checkpoint import Training


class Wanderer(Learner):
    """Walks at random with momentum, and delivers most where it stands nearest to -0.3."""

    observer = DistanceObserver()

    def __init__(self, course, stride: float = 0.3, ballast: int = 0):
        super().__init__(course)
        self.stride, self.ballast = stride, ballast
        self.place = course.warm_start.array("place", (1,), np.float64).copy() if course.warm_start else np.zeros(1)
        self.speed, self.steps, self.played = np.zeros(1), np.zeros(()), []

    def step(self, rng, progress):
        self.speed = 0.5 * self.speed + self.stride * rng.normal() * (1 - progress)
        self.place += self.speed - 0.2 * self.place
        self.steps += 1
        return {"place": self.place[0]}

    def weights(self):
        return {"place": self.place}

    def state(self):
        ballast = np.zeros(self.ballast * int(self.steps), np.uint8)
        return {"place": self.place, "speed": self.speed, "steps": self.steps, "ballast": ballast}

    def restore(self, state):
        self.place, self.speed, self.steps = state["place"], state["speed"], state["steps"]

    def play(self, scenarios):
        self.played += scenarios
        outcomes = np.zeros(len(scenarios) or 1, OUTCOME).view(np.recarray)
        outcomes.trains, outcomes.delivered = 10**6, 10**6 / (1 + abs(self.place[0] + 0.3))
        return outcomes


def plan(**changes):
    fields = {"learner": "wanderer", "observer": "DistanceObserver", "features": ["0", "1"], "iterations": 20}
    return Training(**fields | {"validate_every": 3} | changes)
