"""How long a STOP lasts."""

import numbers
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..scenario import MAX_HORIZON


class Hold(NamedTuple):
    """The ticks that a STOP lasts, for a train that has not departed and for one on the map.

    Meanwhile the engine answers STOP for that train, and logs each answer as an ordinary choice.
    """

    departure: int = 1
    on_map: int = 1


HoldLike = int | Sequence[int] | Mapping[str, int]
NO_HOLD = Hold()
LEARNING_HOLD = Hold(departure=16, on_map=3)
"""The default wherever a learner trains."""


def as_hold(hold: HoldLike) -> Hold:
    """From one length for both, a pair, or a mapping with the names of `Hold`."""
    lengths: Sequence[object] = (hold, hold)
    if isinstance(hold, Mapping) and hold.keys() <= set(Hold._fields):
        lengths = Hold(**hold)
    elif isinstance(hold, Sequence):
        lengths = hold
    whole = [int(each) for each in lengths if isinstance(each, numbers.Integral) and not isinstance(each, bool)]
    if not (len(whole) == len(lengths) == len(Hold._fields) and all(1 <= each <= MAX_HORIZON for each in whole)):
        raise ValueError(
            f"hold must be 1 to {MAX_HORIZON:,} ticks, or two such numbers as [departure,on_map], not {hold!r:.80}"
        )
    return Hold(*whole)
