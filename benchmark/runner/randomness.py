"""The random numbers that a router may draw, and keeping each episode's apart from the others'."""

import hashlib
import inspect
import pickle
import random
import sys
from typing import Any

import numpy as np

from ..routers.interface import Briefing
from ..suites.frozen import EpisodeKey


def router_seed(seed: int, key: EpisodeKey) -> int:
    """The same for an episode in any selection of tasks."""
    return int.from_bytes(hashlib.sha256(f"{seed} {key.scenario}".encode()).digest()[:4])


def seed_process(seed: int) -> None:
    """Only workers get here. Their global generators belong to the router, which may well use them."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def takes_rngs(router: Any) -> bool:
    return "rngs" in inspect.signature(getattr(router, "all_slots", None) or router.batch).parameters


def shared_rng_state(router: Any, briefings: list[Briefing]) -> bytes:
    """The state of every generator that the rows of a batch would have to share."""
    attributes = list(getattr(router, "__dict__", {}).values())
    kept = [
        each for each in attributes if isinstance(each, np.random.Generator | np.random.RandomState | random.Random)
    ]
    of_rows = [briefing.rng for briefing in briefings]
    shared = [each for each in kept if each not in of_rows] if takes_rngs(router) else kept + of_rows
    states = [random.getstate(), np.random.get_state(), *shared]  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        generators = [torch.default_generator, *(each for each in attributes if isinstance(each, torch.Generator))]
        states += [generator.get_state().numpy() for generator in generators]
    return pickle.dumps(states)
