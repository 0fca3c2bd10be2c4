"""The files that a router reads, so that no result mixes or outlives their contents."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from switchfl.support.files import cache_dir

from ..errors import UserError
from ..own_code import file_digest, is_own

_SYSTEM_FOLDERS = ("/proc", "/sys", "/dev")


class FileRead(NamedTuple):
    path: str
    digest: str
    modified_ns: int


class FileWatcher:
    """Sees every file that this process opens through Python. It cannot be removed, so it is for workers only."""

    def __init__(self) -> None:
        self._ignored: tuple[Path | str, ...] = (cache_dir().absolute(), *_SYSTEM_FOLDERS)
        self._seen: set[tuple[str, int, int, int]] = set()
        self._written: set[Path] = set()
        self._reads: list[FileRead] = []
        self._is_paused = False
        sys.addaudithook(self._hear)

    def note(self, path: Path) -> None:
        """Count a file as read, unless this process wrote it."""
        if path in self._written or not os.path.isfile(path):  # noqa: PTH113  # pathlib raises on long text
            return
        status = path.stat()
        version = (str(path), status.st_ino, status.st_size, status.st_ctime_ns)
        if version not in self._seen and os.access(path, os.R_OK):
            self._seen.add(version)
            with self.paused():
                self._reads.append(FileRead(str(path), file_digest(path), status.st_mtime_ns))

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False

    def take(self) -> list[FileRead]:
        """What was read since the last call."""
        reads, self._reads = self._reads, []
        return reads

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or self._is_paused or isinstance(arguments[0], int):
            return
        path, flags = Path(os.fsdecode(arguments[0])).absolute(), arguments[2]
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._written.add(path)
        elif self._holds_data(path) and not _is_listing_fonts():
            self.note(path)

    def _holds_data(self, path: Path) -> bool:
        is_code = path.suffix == ".py" or "__pycache__" in path.parts
        return not is_code and is_own(str(path)) and not any(map(path.is_relative_to, self._ignored))


def _is_listing_fonts() -> bool:
    """On import, Matplotlib reads every font the first time and its own list later. Neither is the router's data."""
    opener = sys._getframe(1).f_back
    return opener is not None and opener.f_globals.get("__name__") == "matplotlib.font_manager"


class Inputs:
    """The digest of each file that a run's router has read, by its path."""

    def __init__(self, began_ns: int) -> None:
        self._began_ns = began_ns
        self.digests: dict[str, str] = {}

    def add(self, reads: Iterable[FileRead]) -> None:
        for path, digest, modified_ns in reads:
            if self.digests.get(path, digest) != digest:
                raise UserError(f"{path} changed while the router was using it; run again on a file that stays put")
            if modified_ns <= self._began_ns:  # a newer one is the router's own output, such as a solver's answer
                self.digests[path] = digest


def first_changed(digests: Mapping[str, str]) -> str | None:
    changed = (path for path in digests if not Path(path).is_file() or file_digest(Path(path)) != digests[path])
    return next(changed, None)
