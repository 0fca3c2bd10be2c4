"""Reads the YAML and JSON that users and submitters write, with one line for anything wrong."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic
import yaml

from .cli import UserError

MAX_YAML_BYTES = 2**20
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


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML mapping. PyYAML itself handles byte-order marks, UTF-16 and Windows line ends."""
    try:
        fields = yaml.load(read_limited(path, MAX_YAML_BYTES), _UniqueKeyLoader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{path}: it is no valid YAML in UTF-8: {one_line(error)}") from None
    if not isinstance(fields, dict):
        raise UserError(f"{path}: it must hold `key: value` lines")
    return fields


class _UniqueKeyLoader(yaml.SafeLoader):
    """Plain YAML keeps the last of two equal keys, which would silently drop a copied task."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise ValueError(f"line {key.start_mark.line + 1} repeats the key {key.value!r}")
                seen.add(key.value)
        return node
