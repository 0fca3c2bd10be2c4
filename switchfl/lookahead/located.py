"""The lookahead features together with where they were seen."""

import numpy as np

from ..compiled import kernel
from ..engine.state import World
from ..scenario import MAX_RAIL_CELLS
from .intents import Intents
from .observer import LookaheadObserver

SWITCH, PORT = LookaheadObserver.size, LookaheadObserver.size + 1
_look_ahead = LookaheadObserver.function


@kernel
def _observe(world: World, out: np.ndarray, intents: Intents) -> int:
    _look_ahead(world, out, intents)
    out[SWITCH], out[PORT] = world.switch, world.track.nodes[world.entry].port
    return 0


class LocatedLookaheadObserver(LookaheadObserver):
    """`LookaheadObserver`, then the switch's number on its map and the train's port: for one policy per switch."""

    size, high = PORT + 1, MAX_RAIL_CELLS
    features = (*LookaheadObserver.features, "switch", "port")
    function = staticmethod(_observe)
