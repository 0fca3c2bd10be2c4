"""Checkpoints: named arrays and the record of their training, in one safetensors file.

The file holds no pickle. It has one metadata entry, `switchfl`, with the record as JSON, and one
array more, `checksum`, with the SHA-256 of the record and all other arrays.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
import safetensors.numpy

from switchfl import RULES_VERSION
from switchfl.compiled_router import CompiledRouter
from switchfl.observer import CompiledObserver
from switchfl.scenario import MAX_HORIZON
from switchfl.support.files import write_atomically

from ..documents import Document, validated
from ..errors import UserError, one_line

Arrays = dict[str, np.ndarray]
NetworkKind = Literal["mlp", "exits"]

FORMAT_VERSION = 2
_READABLE = (1, FORMAT_VERSION)  # version 1 has no `network`, `hold`, `sampled` or `code`, and means their defaults
MAX_BYTES = 2**30
MAX_HEADER_BYTES = 2**20
SHIPPED = Path(__file__).parent.parent / "weights"
BEST = "best.safetensors"
_ENTRY, _CHECKSUM = "switchfl", "checksum"
_DTYPES = {"BOOL", "U8", "I8", "U16", "I16", "U32", "I32", "U64", "I64", "F16", "F32", "F64"}
_Ticks = Annotated[int, pydantic.Field(ge=1, le=MAX_HORIZON)]
_Seconds = Annotated[float, pydantic.Field(ge=0)]


class Budget(Document):
    """What a training run cost, with all its resumptions. Drawing the scenarios is no part of it."""

    iterations: pydantic.NonNegativeInt = 0
    cpu_seconds: _Seconds = 0.0
    wall_seconds: _Seconds = 0.0


class Training(Document):
    """How the arrays came about. They are those after `iteration`, where they reached `validation`."""

    version: Literal[1, 2] = 2
    learner: str
    settings: dict[str, pydantic.JsonValue] = pydantic.Field(default_factory=dict)
    observer: str
    features: list[str]
    network: NetworkKind | None = None  # of `routers.network`, if the arrays are its layers
    hold: tuple[_Ticks, _Ticks] = (1, 1)  # for a departure, and on the map
    sampled: bool = False
    code: str = ""  # a hash of the code that trained, and of the warm start's arrays
    rules_version: int = RULES_VERSION
    suite: str = ""
    suite_version: int = 1
    tasks: list[str] = pydantic.Field(default_factory=list)
    recipe: str = ""  # a hash of what the suite says about those tasks
    seed: pydantic.NonNegativeInt = 0
    training_scenarios: pydantic.NonNegativeInt = 0  # for each task, the first so many of that split
    validation_scenarios: pydantic.NonNegativeInt = 0
    iterations: pydantic.NonNegativeInt | None = None  # as planned; `budget` has those that were run
    validate_every: pydantic.PositiveInt = 1
    device: str = "cpu"
    warm_start: "Training | None" = None
    iteration: pydantic.NonNegativeInt = 0
    validation: dict[str, float] = pydantic.Field(default_factory=dict)
    budget: Budget = Budget()

    def plan(self) -> dict[str, Any]:
        """What was fixed before the run began. Runs with equal plans take the same steps."""
        return self.model_dump(mode="json", exclude={"iteration", "validation", "budget"})


@dataclass(frozen=True)
class Checkpoint:
    """`source` names the file in messages."""

    arrays: Arrays
    training: Training
    source: str = "the checkpoint"

    def save(self, path: str | os.PathLike[str]) -> None:
        # safetensors takes an array's memory as it lies.
        arrays = {name: np.asarray(array, order="C") for name, array in self.arrays.items()}
        if _CHECKSUM in arrays:
            raise ValueError(f"the array name {_CHECKSUM!r} is taken")
        if (size := sum(array.nbytes for array in arrays.values())) > MAX_BYTES - MAX_HEADER_BYTES:
            raise UserError(f"{path} would hold {size:,} bytes; the limit is {MAX_BYTES:,}")
        record = self.training.model_dump_json()
        write_atomically(
            path, safetensors.numpy.save(arrays | {_CHECKSUM: _checksum(record, arrays)}, {_ENTRY: record})
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Checkpoint":
        """Read any checkpoint. A file that is none, is damaged or is past a limit raises a `UserError`."""
        try:
            record, arrays = _read(Path(path))
            return cls(arrays, _parse(record, path), str(path))
        except (ValueError, RecursionError, safetensors.SafetensorError) as error:
            raise UserError(f"{path} cannot be read as a checkpoint: {one_line(error, 300)}") from None

    @property
    def digest(self) -> str:
        """A hash of the arrays alone."""
        return _checksum("", self.arrays).tobytes().hex()

    def array(self, name: str, shape: tuple[int | None, ...], dtype: type = np.float32) -> np.ndarray:
        """One array, checked to be finite and of this type and shape. None stands for any length."""
        array = self.arrays.get(name)
        fits = array is not None and array.dtype == dtype and array.ndim == len(shape)
        if array is None or not fits or any(n not in (None, m) for n, m in zip(shape, array.shape, strict=True)):
            wanted = " x ".join("any" if length is None else str(length) for length in shape)
            raise UserError(f"{self.source} has no array {name!r} of {wanted} {np.dtype(dtype).name}")
        if not np.isfinite(array).all():
            raise UserError(f"{self.source} holds a number that is not finite in {name!r}")
        return array

    def check_observer(self, observer: CompiledObserver) -> None:
        """Refuse weights that were trained on other features, or under rules that this SwitchFL does not know."""
        name, training = type(observer).__name__, self.training
        if (training.observer, training.features) != (name, feature_names(observer)):
            raise UserError(f"{self.source} was trained on other features than {name} has now; train it again")
        if not 1 <= training.rules_version <= RULES_VERSION:
            raise UserError(f"{self.source} was trained under rules {training.rules_version!r}, not {RULES_VERSION}")


@dataclass(frozen=True)
class TrainedRouter(CompiledRouter):
    checkpoint: Checkpoint | None = None


def load_checkpoint(learner: str, checkpoint: str | os.PathLike[str] | None) -> Checkpoint:
    """A learned router's weights: the learner's shipped ones if `checkpoint` is None, or else see `find`."""
    loaded = Checkpoint.load(find(learner if checkpoint is None else checkpoint))
    if loaded.training.learner != learner:
        raise UserError(f"{loaded.source} is for router {loaded.training.learner!r:.60}, not {learner!r}")
    return loaded


def load_weights(learner: str, observer: CompiledObserver, checkpoint: str | os.PathLike[str] | None) -> Checkpoint:
    """`load_checkpoint`, for a router that has one observer."""
    loaded = load_checkpoint(learner, checkpoint)
    loaded.check_observer(observer)
    return loaded


def find(checkpoint: str | os.PathLike[str]) -> Path:
    """The file meant by the name of shipped weights, by a training run's folder, or by a path."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}
    # A shipped name wins, so that a folder called `evolved` cannot change what `router=evolved` means.
    path = shipped.get(str(checkpoint)) or Path(checkpoint).expanduser()
    path = path / BEST if path.is_dir() else path
    if not path.is_file():
        raise UserError(f"there is no checkpoint {path}; give a file, a training folder or one of {', '.join(shipped)}")
    return path


def feature_names(observer: CompiledObserver) -> list[str]:
    """The observer's `features`, or their numbers if it names none."""
    return [str(name) for name in getattr(observer, "features", range(observer.size))]


def _checksum(record: str, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256(record.encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.ravel().data)
    return np.frombuffer(digest.digest(), np.uint8)


def _read(path: Path) -> tuple[str, Arrays]:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise ValueError(f"it has {size:,} bytes; the limit is {MAX_BYTES:,}")
    with path.open("rb") as file:
        if int.from_bytes(file.read(8), "little") > MAX_HEADER_BYTES:
            raise ValueError(f"it is no safetensors file with a header of at most {MAX_HEADER_BYTES:,} bytes")
    with safetensors.safe_open(path, "numpy") as content:
        record, names = (content.metadata() or {}).get(_ENTRY), content.keys()
        if record is None:
            raise ValueError("it was not written by `switchfl train`")
        if not {content.get_slice(name).get_dtype() for name in names} <= _DTYPES:
            raise ValueError("it holds a type of number that numpy does not have")
        arrays = {name: content.get_tensor(name) for name in names}
    stored = arrays.pop(_CHECKSUM, np.zeros(0))
    if not np.array_equal(stored, _checksum(record, arrays)):
        raise ValueError("it is damaged: its checksum does not match")
    return record, arrays


def _parse(record: str, path: object) -> Training:
    """The version comes first, as a later format may have fields that this one does not know."""
    fields = json.loads(record)
    if isinstance(fields, dict) and fields.get("version") not in _READABLE:
        raise ValueError(f"it has format {fields.get('version')!r}; this SwitchFL reads up to {FORMAT_VERSION}")
    return validated(Training, fields, path)
