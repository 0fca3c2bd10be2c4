"""Checks the options and documents that users and submitters write, with one line for anything wrong."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic

from .cli import UserError

MAX_NAME = 200

Name = Annotated[str, pydantic.StringConstraints(min_length=1, max_length=MAX_NAME, pattern=r"^[^\x00-\x1f\x7f]*$")]
"""One short line of any text."""
Hash = Annotated[str, pydantic.StringConstraints(pattern=r"^[0-9a-f]{64}$")]


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded, which not every shell does after `key=`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  # pathlib raises if `~name` is no user


UserPath = Annotated[Path, pydantic.AfterValidator(user_path)]


class Document(pydantic.BaseModel):
    """Immutable data that refuses unknown fields, and names the known ones when it does."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _name_the_choices(cls, fields: Any) -> Any:
        known = cls.__pydantic_fields__
        if isinstance(fields, dict) and (unknown := fields.keys() - known.keys()):
            raise no_such("option or field", min(map(str, unknown)), known, ValueError)
        return fields

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"


_Document = TypeVar("_Document", bound=Document)


def no_such(kind: str, name: object, choices: Any, error: type[Exception] = UserError) -> Exception:
    return error(f"there is no {kind} {name!r:.80}; choose from {', '.join(choices)}")


def one_line(error: object, limit: int = 500) -> str:
    return " ".join(str(error).split())[:limit]


def with_texts(data: Any, change: Callable[[str], Any]) -> Any:
    """A copy of JSON data, with `change` applied to every text among its values."""
    if isinstance(data, dict):
        return {key: with_texts(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [with_texts(value, change) for value in data]
    return change(data) if isinstance(data, str) else data


def validated(model: type[_Document], fields: Any, source: object) -> _Document:
    """`fields` as a `model`. An error names `source` and the first field at fault."""
    try:
        return model.model_validate(fields)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        raise UserError(f"{source}: " + one_line(f"{where}: {cause}" if where else cause)) from None


def read_limited(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise UserError(f"{path}: there is no such file")
    if path.stat().st_size > limit:
        raise UserError(f"{path}: it is oversized; the limit is {limit:,} bytes")
    return path.read_bytes()


def parse_json(model: type[_Document], text: bytes, source: object) -> _Document:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{source}: it is damaged or no JSON: {one_line(error)}") from None
    return validated(model, fields, source)
