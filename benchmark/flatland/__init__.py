"""Flatland both ways: routers as its policies, and its policies as routers."""

from .router_policy import RouterObservation, RouterPolicy

__all__ = ["RouterObservation", "RouterPolicy"]
