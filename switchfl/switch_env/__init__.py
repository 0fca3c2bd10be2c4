"""The PettingZoo AEC environment."""

from .env import ASyncSwitchEnv

__all__ = ["ASyncSwitchEnv"]
