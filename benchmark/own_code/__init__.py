"""The user's own code: importing routers, observers, rewards and learners from it, and noticing an edit."""

from .importing import is_own_name, locate
from .sources import file_digest, is_own, joint_digest, own_code_digest, own_sources, place_in_own_code

__all__ = [
    "file_digest",
    "is_own",
    "is_own_name",
    "joint_digest",
    "locate",
    "own_code_digest",
    "own_sources",
    "place_in_own_code",
]
