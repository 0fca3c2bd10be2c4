"""Random numbers that belong to one world: SplitMix64."""

import numpy as np

from ..compiled import inlined, kernel
from .state import Rng

GOLDEN, _MIX_1, _MIX_2 = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@kernel
def random_below(rng: Rng, sides: int) -> int:
    """A number from 0 to `sides` - 1, for up to 2^31 sides."""
    bits = np.add(np.uint64(np.int64(rng.state)), GOLDEN)
    rng.state = int(np.uint64(bits).view(np.int64))
    return int(np.int64(_mix(bits) >> np.uint64(32)) * sides >> 32)


@inlined
def bits_at(seed: int, place: int) -> np.uint64:
    """The 64 bits at any place of a seed's stream, with no state."""
    bits = _mix(np.add(np.uint64(np.int64(seed)), np.multiply(np.uint64(place), GOLDEN)))
    return bits ^ (bits >> np.uint64(31))


@inlined
def _mix(bits: np.uint64) -> np.uint64:
    bits = np.multiply(bits ^ (bits >> np.uint64(30)), _MIX_1)
    return np.multiply(bits ^ (bits >> np.uint64(27)), _MIX_2)
