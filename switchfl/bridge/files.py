"""Opens a scenario file in any format. Flatland is imported only for its own files, as that takes long."""

import gzip
import io
import operator
import os
import re
import zlib
from pathlib import Path
from typing import Any

from ..scenario import Scenario, ScenarioError
from ..scenario.file import MAX_UNPACKED_BYTES, parse, read_json

MAX_FILE_BYTES = 256 * 2**20
_GZIP, _PICKLE, _NUMPY = b"\x1f\x8b", b"\x80", b"\x93NUMPY"
_MSGPACK_MAPS = tuple(bytes([first]) for first in (*range(0x81, 0x90), 0xDE))
_FLATLAND_BINARY = (_PICKLE, *_MSGPACK_MAPS)
JSON_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
_SIGNS_OF_DAMAGE = (
    *(OSError, EOFError, zlib.error, RecursionError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


def from_bytes(content: bytes, seed: int = 0) -> Scenario:
    """Read any format. The first bytes tell which, as Flatland's extensions do not."""
    if operator.index(seed) < 0:
        raise ValueError(f"a seed must not be negative, but it is {seed}")
    try:
        document = _unpack(content)
        if isinstance(document, dict) and "format" in document and not content.startswith(_FLATLAND_BINARY):
            return parse(document)
        from .saved_env import scenario_of

        return scenario_of(document, seed)
    except ScenarioError:
        raise
    except KeyError as error:
        raise ScenarioError(f"it is damaged or no scenario: the field {error} is missing") from None
    except _SIGNS_OF_DAMAGE as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise ScenarioError(f"it is damaged, cut short or no scenario: {cause}") from None


def load(path: str | os.PathLike[str], seed: int = 0) -> Scenario:
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise ScenarioError(f"it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        if not Path(path).is_file():
            raise ScenarioError("it is not a file")
        return from_bytes(Path(path).read_bytes(), seed)
    except ScenarioError as error:
        raise ScenarioError(f"{path}: {error}") from None


def _unpack(content: bytes) -> Any:
    if content.startswith(_GZIP):
        return read_json(gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_UNPACKED_BYTES + 1))
    if JSON_OBJECT.match(content):
        return read_json(content)
    if content.startswith(_FLATLAND_BINARY):
        from .inert import read_msgpack, read_pickle

        return read_pickle(content) if content.startswith(_PICKLE) else read_msgpack(content)
    if content.startswith(_NUMPY):
        raise ScenarioError("it is no scenario: a NumPy array is a bare grid, with no trains")
    raise ScenarioError(f"it is no scenario: it is {'in no format of SwitchFL or Flatland' if content else 'empty'}")
