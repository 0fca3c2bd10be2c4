"""Command lines of the form `PATH ... key=value ...`, for the commands that need no Hydra."""

import inspect
import re
from pathlib import Path
from typing import TypeVar

from pydantic.fields import FieldInfo

from ..documents import Document, validated
from ..errors import UserError, no_such

_Options = TypeVar("_Options", bound=Document)


def parse_options(model: type[_Options], arguments: list[str]) -> _Options:
    """Fill `model`, whose field `paths` takes the bare arguments. `--help` prints its documentation and exits."""
    if {"-h", "--help"} & set(arguments):
        print(_usage(model))
        raise SystemExit(0)
    fields: dict[str, object] = {}
    paths = []
    for argument in arguments:
        if option := re.fullmatch(r"(?:--)?(\w+)=(.*)", argument, re.DOTALL):
            if option[1] not in _options(model):
                raise no_such("option", option[1], _options(model))
            fields[option[1]] = option[2]
        else:
            paths.append(argument)
    return validated(model, fields | {"paths": paths} if paths else fields, "the command line")


def take_paths(paths: list[Path], *names: str) -> list[Path]:
    """Exactly one path for each of `names`."""
    if len(paths) != len(names):
        raise UserError(f"expected {' '.join(names)}, but got {len(paths)} paths; --help explains the command")
    return paths


def _options(model: type[Document]) -> dict[str, FieldInfo]:
    return {name: field for name, field in model.model_fields.items() if name != "paths"}


def _usage(model: type[Document]) -> str:
    lines = [inspect.cleandoc(str(model.__doc__)), "", "options:"]
    for name, field in _options(model).items():
        default = "" if field.is_required() or field.default_factory or field.default is None else field.default
        example = f"{name}={str(default).lower() if isinstance(default, bool) else default}"
        lines.append(f"  {example:<26} {field.description or ''}")
    return "\n".join(lines)
