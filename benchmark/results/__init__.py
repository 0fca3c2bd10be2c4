"""Results: their format, their statistics, and their replay."""

from .folder import StoredResult, open_result
from .schema import EpisodeRecord, Result

__all__ = ["EpisodeRecord", "Result", "StoredResult", "open_result"]
