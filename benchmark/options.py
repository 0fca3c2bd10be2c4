"""Command lines of the form `PATH ... key=value ...`, for the commands that need no Hydra."""

import re
from typing import TypeVar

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


def _usage(model: type[Document]) -> str:
    lines = ["\n".join(line.strip() for line in str(model.__doc__).strip().splitlines()), "", "options:"]
    for name, field in model.model_fields.items():
        if name != "paths":
            default = "" if field.is_required() or field.default is None else field.default
            lines.append(f"  {f'{name}={default}':<26} {field.description or ''}")
    return "\n".join(lines)
