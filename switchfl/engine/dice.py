"""Random numbers that belong to one world: SplitMix64."""

import numpy as np

from ..compiled import kernel
from .state import Dice

_GOLDEN, _MIX_1, _MIX_2 = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@kernel
def roll(dice: Dice, sides: int) -> int:
    """A number from 0 to `sides` - 1, for up to 2^31 sides."""
    bits = np.add(np.uint64(dice.state), _GOLDEN)
    dice.state = int(np.uint64(bits).view(np.int64))
    bits = np.multiply(bits ^ (bits >> np.uint64(30)), _MIX_1)
    bits = np.multiply(bits ^ (bits >> np.uint64(27)), _MIX_2)
    return int(np.int64(bits >> np.uint64(32)) * sides >> 32)
