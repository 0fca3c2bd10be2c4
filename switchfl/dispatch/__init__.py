"""`DispatchObserver`, `ClearanceObserver`, and the names of the features that they add to `LookaheadObserver`'s."""

from .clearance_observer import ClearanceObserver, of_exit_taken
from .features import Outlook, Situation, Trap
from .observer import DispatchObserver, trains_held_up

__all__ = ["ClearanceObserver", "DispatchObserver", "Outlook", "Situation", "Trap", "of_exit_taken", "trains_held_up"]
