"""A command's `--help`, from its declaration alone, so that it needs no Hydra."""

import inspect
import textwrap
from pathlib import Path

from pydantic.fields import FieldInfo

from ..documents.configs import CONF_FOLDER, configs_in
from .command_line import CommandLine

_WIDTH, _COLUMN = 120, 26
_FLAGS = {
    "-m": "sweep over the values that are separated by commas; a list then needs its brackets",
    "launcher=LAUNCHER": "where a sweep's jobs run; one after another by default",
    "-cd FOLDER": "a folder with more configs",
    "--cfg job": "show the config instead of running it; --hydra-help tells more",
}


def command_help(line: CommandLine) -> str:
    model = line.model
    names = sorted(model.names(), key=lambda name: name not in model.groups)
    fields = {name: model.model_fields[name] for name in names}
    options = [_row(f"{name}={_example(each)}", each.description) for name, each in fields.items() if each.description]
    parts = [inspect.cleandoc(str(model.__doc__)), "\n".join(["options:", *options])]
    if model.config_name:
        folders = [CONF_FOLDER, *map(Path, filter(None, [line.flags.get("config-dir")]))]
        parts.append("\n".join(["sweeps and configs:", *(_row(*each) for each in _FLAGS.items())]))
        parts.append("\n".join(f"{group}: {_choices(group, folders)}" for group in (*model.groups, "launcher")))
    return "\n\n".join(parts)


def _example(field: FieldInfo) -> str:
    if field.examples:
        return str(field.examples[0])
    if field.is_required() or field.default_factory or field.default is None:
        return ""
    return str(field.default).lower() if isinstance(field.default, bool) else str(field.default)


def _row(example: str, description: str) -> str:
    start = f"  {example:<{_COLUMN}} "
    return textwrap.fill(description, _WIDTH, initial_indent=start, subsequent_indent=" " * (_COLUMN + 3))


def _choices(group: str, folders: list[Path]) -> str:
    return ", ".join(sorted({name for folder in folders for name in configs_in(folder / group)}))
