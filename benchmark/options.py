"""Command lines of the form `PATH ... key=value ...`, for the commands that need no Hydra."""

import re
from pathlib import Path
from typing import TypeVar

from .cli import UserError
from .documents import Document, validated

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
            fields[option[1]] = option[2]
        else:
            paths.append(argument)
    return validated(model, fields | {"paths": paths} if paths else fields, "the command line")


def take_paths(paths: list[Path], *names: str) -> list[Path]:
    """Exactly one path for each of `names`."""
    if len(paths) != len(names):
        raise UserError(f"expected {' '.join(names)}, but got {len(paths)} paths; --help explains the command")
    return paths


def _usage(model: type[Document]) -> str:
    lines = ["\n".join(line.strip() for line in str(model.__doc__).strip().splitlines()), "", "options:"]
    for name, field in model.model_fields.items():
        if name != "paths":
            default = "" if field.is_required() or field.default_factory or field.default is None else field.default
            lines.append(f"  {f'{name}={default}':<26} {field.description or ''}")
    return "\n".join(lines)
