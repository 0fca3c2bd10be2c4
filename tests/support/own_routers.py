"""Routers as users write them, good and bad. Those called nearest play as shortest_path does."""

import os
import random
import signal
import sys
import time
from pathlib import Path

import numba
import numpy as np

from switchfl.baselines import COMPILED_BASELINES
from switchfl.observer import DistanceObserver, observe_distances
from switchfl_benchmark.errors import UserError

STOP = 2


def nearest(distances, mask):
    return int(np.argmin(np.where(mask[:2], distances, np.inf)))


nearest.observer = "distance"


@numba.njit
def nearest_jitted(distances, mask):
    return 1 if mask[1] and (not mask[0] or distances[1] < distances[0]) else 0


def nearest_global(world, mask):
    distances = np.empty(2, np.float32)
    observe_distances(world, distances)
    return nearest(distances, mask)


class NearestBatch:
    observer, batch_size = "distance", 4

    def __init__(self, fails_at=None):
        self.fails_at = fails_at

    def batch(self, distances, masks):
        if self.fails_at in distances:
            raise RuntimeError("unlucky distance")
        return np.where(masks[:, :2], distances, np.inf).argmin(axis=1)


class AnswersAll:
    def __init__(self, action):
        self.action = action

    def batch(self, observations, masks):
        return [self.action] * len(masks)


class WaitsUntilSeen(NearestBatch):
    """Stays in the middle of its batch until there is a file `seen`."""

    batch_size, calls = 10, 0

    def batch(self, distances, masks):
        self.calls += 1
        while self.calls == 10 and not Path("seen").exists():
            time.sleep(0.05)
        return super().batch(distances, masks)


class OwnObserver(DistanceObserver):
    pass


class Nearest:
    observer = "distance"

    def __init__(self, budget="none"):
        self.training_record = {"budget": budget, "seeds": [3, 4], "optimiser": "hope"}

    def __call__(self, distances, mask):
        return nearest(distances, mask)


class NearestOwnObserver(Nearest):
    observer = OwnObserver()


class NearestByBriefing:
    observer = "distance"

    def begin(self, briefing):
        assert (briefing.task, len(briefing.network.switches), briefing.departures) == ("demo", 26, "automatic")
        return COMPILED_BASELINES["shortest_path"]

    def check_suite(self, suite):
        if suite.name != "classic":
            raise UserError("it knows only the classic map")


class NearestOneByOne:
    """Has `batch`, but hands each episode to a router that takes no batches."""

    observer, batch = "distance", NearestBatch().batch

    def begin(self, briefing):
        return nearest


class OnlyBegins:
    def begin(self, briefing):
        return first_open


def first_open(observation, mask, patience=0):
    assert observation.shape == (18,)
    return STOP if patience else int(np.argmax(mask))


class Dicey:
    """Keeps state between decisions, and uses every generator there is."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __call__(self, observation, mask):
        roll = self.rng.integers(9) + random.randrange(9) + np.random.randint(9)  # noqa: NPY002
        return np.flatnonzero(mask)[roll % mask.sum()]


class Samples:
    """Draws from its briefing at each decision."""

    def begin(self, briefing):
        self.briefing = briefing

    def __call__(self, observation, mask):
        return self.briefing.rng.choice(np.flatnonzero(mask))


class SamplesRows:
    def __init__(self, batch_size):
        self.batch_size = batch_size

    def batch(self, observations, masks, rngs):
        return [rng.choice(np.flatnonzero(mask)) for rng, mask in zip(rngs, masks, strict=True)]


class SamplesFromOne(Samples):
    def __init__(self, batch_size, source):
        self.batch_size, self.source = batch_size, source

    def begin(self, briefing):
        self.briefing, self.rng = briefing, np.random.default_rng(briefing.seed)

    def batch(self, observations, masks):
        rng = {"global": np.random, "briefing": self.briefing.rng, "attribute": self.rng}[self.source]
        return [rng.choice(np.flatnonzero(mask)) for mask in masks]


class Trained:
    """Each seed has a bias of its own between the exits."""

    observer = "distance"

    def __init__(self, seed):
        self.bias, self.training_record = np.array([0, 10 * seed]), {"budget": "a minute", "seeds": [seed]}

    def __call__(self, distances, mask):
        return nearest(distances + self.bias, mask)


class Faulty(Nearest):
    """Goes wrong at the third decision of the sixth episode that a worker plays."""

    def __init__(self, fault):
        self.fault, self.episodes = fault, 0

    def begin(self, briefing):
        self.episodes, self.decisions = self.episodes + 1, 0

    def __call__(self, distances, mask):
        self.decisions += 1
        if (self.episodes, self.decisions) != (6, 3):
            return nearest(distances, mask)
        match self.fault:
            case "raises":
                return 1 // 0
            case "exits":
                sys.exit(0)
            case "hangs":
                time.sleep(1000)
            case "crashes":
                os.kill(os.getpid(), signal.SIGKILL)
            case "stalls" if "STALL" in os.environ:
                Path(os.environ["STALL"]).write_text(str(os.getpid()))
                time.sleep(1000)
            case "stalls":
                return nearest(distances, mask)
            case "preempted":
                os.kill(os.getpid(), signal.SIGUSR2)
                return nearest(distances, mask)
            case "masked":
                return 7
        return 0.5


def opens_the_mask(observation, mask):
    mask[:] = True
    return 1


def moves_the_deadline(world, mask):
    world.trains["latest_arrival"] = 10**6
    return nearest_global(world, mask)


def redraws_the_map(world, mask):
    world.track.switches["row"] += 1
    return nearest_global(world, mask)
