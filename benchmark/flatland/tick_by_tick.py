"""Lets each kind of router make the choices of one tick, and no more."""

from collections.abc import Callable
from typing import Any

import numpy as np

from switchfl.bridge.live import LiveSimulation
from switchfl.compiled_router import CompiledRouter, ask, seed_np_random

from ..errors import UserError
from ..routers.interface import Briefing, slots_for, takes_batches
from ..routers.policies import is_policy
from ..runner.randomness import takes_rngs


def tick_player(player: Any, simulation: LiveSimulation, briefing: Briefing) -> Callable[[], None]:
    """Begin the episode. Each call of the result makes all choices of the present tick."""
    if is_policy(player):
        raise UserError(f"{type(player).__name__} is a Flatland policy already")
    extras = {"rngs": [briefing.rng]} if takes_batches(player) and takes_rngs(player) else {}
    if hasattr(player, "all_slots"):
        slots = slots_for(player, [simulation])
        simulation.reset(seed=briefing.seed)
        slots.clear()
        return lambda: slots.decide_tick(lambda: player.all_slots(slots.view(), **extras))
    choose = _chooser(player, simulation, briefing.seed, extras)

    def make_choices() -> None:
        while simulation.next_choice():
            simulation.act(choose())

    return make_choices


def _chooser(player: Any, simulation: LiveSimulation, seed: int, extras: dict[str, Any]) -> Callable[[], int]:
    if isinstance(player, CompiledRouter):
        bound = player.bind(simulation)
        simulation.reset(seed=seed)
        seed_np_random(simulation.episode, bound)
        return lambda: ask(simulation.episode, bound)
    simulation.reset(seed=seed)
    world, observation, mask = simulation.world, simulation.observation, simulation.mask
    sees_world = simulation.observer is None
    if hasattr(player, "batch"):
        return lambda: player.batch([world] if sees_world else np.array([observation]), np.array([mask]), **extras)[0]
    return lambda: player(world if sees_world else observation.copy(), mask.copy())
