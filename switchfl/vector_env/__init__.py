"""The Gymnasium vector environment, which steps many worlds in one call."""

from .env import VectorSwitchEnv

__all__ = ["VectorSwitchEnv"]
