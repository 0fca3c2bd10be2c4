"""Layouts in which every train, or every switch, has a slot, and all slots act at once."""

from .layouts import LAYOUTS, Slots, SwitchSlots, TrainSlots, View

__all__ = ["LAYOUTS", "Slots", "SwitchSlots", "TrainSlots", "View"]
