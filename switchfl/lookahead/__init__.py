"""`LookaheadObserver` and the names of its features."""

from .features import PER_EXIT, SHARED, Exit, Shared
from .observer import LookaheadObserver

__all__ = ["PER_EXIT", "SHARED", "Exit", "LookaheadObserver", "Shared"]
