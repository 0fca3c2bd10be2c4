"""Zip files that are the same for the same content, and that a stranger cannot use to exhaust memory."""

import contextlib
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator

from ..errors import UserError, one_line


def pack(members: Iterable[tuple[str, bytes]]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members:
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


class Archive:
    """A zip file in memory. Errors name `source`."""

    def __init__(self, content: bytes, source: object) -> None:
        self.content, self.source = content, source
        with self._reading():
            self._zip = zipfile.ZipFile(io.BytesIO(content))

    def names(self) -> list[str]:
        return self._zip.namelist()

    def read(self, name: str, limit: int) -> bytes:
        with self._reading():
            member = self._zip.getinfo(name)
            if member.file_size > limit:
                raise UserError(f"{self.source}: {name} is oversized: {member.file_size:,} bytes, of at most {limit:,}")
            # Only these two methods unpack no further than they are asked to.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{name} is not packed with deflate")
            with self._zip.open(member) as file:
                return file.read(limit + 1)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OverflowError) as error:
            raise UserError(f"{self.source}: it is damaged: {one_line(error)}") from None
