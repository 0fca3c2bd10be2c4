"""`DispatchObserver` and the names of the features that it adds to `LookaheadObserver`'s."""

from .features import Outlook, Situation
from .observer import DispatchObserver, trains_held_up

__all__ = ["DispatchObserver", "Outlook", "Situation", "trains_held_up"]
