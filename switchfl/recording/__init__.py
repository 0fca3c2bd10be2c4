"""Replays an episode's log, and keeps where every train was at every tick."""

from .recorder import SIGHTING, Recording, Status, record_episode, sight_trains

__all__ = ["SIGHTING", "Recording", "Status", "record_episode", "sight_trains"]
