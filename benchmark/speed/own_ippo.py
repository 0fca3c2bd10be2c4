"""How fast `switchfl train learner=ippo` learns."""

import statistics
import time
from collections.abc import Sequence
from typing import Any

import hydra
import numpy as np
from omegaconf import OmegaConf

from switchfl.simulation.holding import as_hold

from ..documents.configs import CONF_MODULE
from ..learners.learner import TrainingSet
from ..learners.loading import load_learner
from .measuring import Case, Clock

LIKE_STOCK = (
    "learner.observer=standard",
    "network=mlp",
    "rewards@learner.rewards=learning",
    "learner.epochs=2",
    "hold=1",
)
"""The observer, networks, epochs and hold that stock IPPO is timed with."""


def choices_per_second(
    played: Case, overrides: Sequence[str] = (), iterations: int = 5, clock: Clock = time.process_time
) -> float:
    """Playing and learning on one core, from random weights. Choices that a hold answers do not count."""
    with hydra.initialize_config_module(CONF_MODULE, version_base="1.3"):
        config = hydra.compose("train", ["learner=ippo", *overrides])
    described: Any = OmegaConf.to_container(config.learner, resolve=True)
    _, kind, settings = load_learner(described)
    hold = as_hold(config.hold or kind.default_hold)
    learner = kind(TrainingSet({played.name: played.scenarios}, played.departures, hold=hold), **settings)
    rates = []
    for iteration in range(iterations + 1):
        began = clock()
        choices = learner.step(np.random.default_rng(iteration), iteration / config.iterations)["choices"]
        rates.append(choices / (clock() - began))
    return statistics.median(rates[1:])  # the first iteration may have had to compile
