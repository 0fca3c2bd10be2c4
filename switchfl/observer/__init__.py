"""What a switch sees: the base classes, and the simple observers."""

from .base import CompiledObserver, Observer
from .minimal import BlindObserver, DistanceObserver, observe_distances
from .standard import MOST_PORTS, VERY_LATE_TICKS, StandardObserver, describe_switch

__all__ = [
    "MOST_PORTS",
    "VERY_LATE_TICKS",
    "BlindObserver",
    "CompiledObserver",
    "DistanceObserver",
    "Observer",
    "StandardObserver",
    "describe_switch",
    "observe_distances",
]
