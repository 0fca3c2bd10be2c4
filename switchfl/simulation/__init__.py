"""One world of the engine, driven from Python. The public interfaces are built on it."""

from .driver import MASK_REASONS, Simulation, masked_action, point_at
from .scenarios import as_scenarios, largest, shared_departures

__all__ = ["MASK_REASONS", "Simulation", "as_scenarios", "largest", "masked_action", "point_at", "shared_departures"]
