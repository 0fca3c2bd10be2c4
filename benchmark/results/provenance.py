"""What a result was made with. It names no host, user or path."""

import functools
import hashlib
import platform
import re
from importlib import metadata
from pathlib import Path

import switchfl
from switchfl.support.cores import thread_count

from .schema import Provenance

_LIBRARIES = ("switchfl", "flatland-rl", "numba", "numpy", "scipy")


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in _LIBRARIES}


@functools.cache
def provenance(rules: int) -> Provenance:
    folders = (Path(switchfl.__file__).parent, Path(__file__).parents[1])
    paths = [path for folder in folders for path in sorted(folder.rglob("*"))]
    sources = [path.read_bytes() for path in paths if path.suffix in (".py", ".safetensors")]
    return Provenance(
        rules=rules,
        code=hashlib.sha256(b"".join(sources)).hexdigest(),
        libraries=library_versions(),
        hardware=f"{thread_count(None, 10**6)} cores of {_processor()}, {platform.system()}",
    )


def _processor() -> str:
    # On Linux, `platform.processor()` does not know the model.
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", details.read_text()) if details.exists() else None
    return model[1].strip() if model else platform.processor() or platform.machine()
