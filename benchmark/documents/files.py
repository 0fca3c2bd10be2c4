"""Paths as users type them, and files that may be of any size."""

import os
from pathlib import Path

from ..errors import UserError


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded, which not every shell does after `key=`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  # pathlib raises if `~name` is no user


def read_limited(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise UserError(f"{path}: there is no such file")
    if path.stat().st_size > limit:
        raise UserError(f"{path}: it is oversized; the limit is {limit:,} bytes")
    return path.read_bytes()
