"""Why an episode went as it did, worked out from its `Recording`."""

from .losses import Fate, LostTrain, grouped, lost_trains
from .seals import Seal, seal_of
from .waits import Cause, find_waits

__all__ = ["Cause", "Fate", "LostTrain", "Seal", "find_waits", "grouped", "lost_trains", "seal_of"]
