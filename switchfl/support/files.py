"""Where the cache lives, and how files are written."""

import os
import uuid
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """The folder for everything that can be made again: `$SWITCHFL_CACHE`, or the user's cache."""
    return Path(os.environ.get("SWITCHFL_CACHE") or platformdirs.user_cache_dir("switchfl"))


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write `content` so that a kill or a full disk leaves the old file or the new, never a part."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
