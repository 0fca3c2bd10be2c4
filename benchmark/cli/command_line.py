"""The one grammar of all commands: `[PATH ...] [OPTION=VALUE ...]`, and Hydra's flags where Hydra composes a config."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from ..documents import Document, validated
from ..errors import UserError, no_such

_HYDRA_FLAGS = {
    **dict.fromkeys(("-m", "--multirun"), "multirun"),
    **dict.fromkeys(("-cd", "--config-dir"), "config-dir"),
    **dict.fromkeys(("-c", "--cfg"), "cfg"),
    **dict.fromkeys(("-p", "--package"), "package"),
    **dict.fromkeys(("-i", "--info"), "info"),
    "--resolve": "resolve",
    "--hydra-help": "hydra-help",
}
_FLAGS_WITH_VALUES = ("config-dir", "cfg", "package")
_OTHER_WORDS = {
    "output": "out",
    "threads": "workers",
    "policy": "router",
    "gif": "out",
    "gif_width": "width",
    "gif_fps": "fps",
}
"""Names that a user may try, and the option that each means."""


class CommandOptions(Document):
    """Declares a command. The docstring is its help, the fields are its options, and `paths` takes the bare arguments.

    With a `config_name`, the options are overrides of that file in `conf/`, and `groups` are its config groups.
    """

    config_name: ClassVar[str | None] = None
    groups: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def names(cls) -> list[str]:
        return [name for name in cls.model_fields if name != "paths"]

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        """An option that is None keeps its default."""
        return validated(cls, {name: value for name, value in given.items() if value is not None}, "the command line")


Options = TypeVar("Options", bound=CommandOptions)


@dataclass(frozen=True)
class CommandLine(Generic[Options]):
    """What was typed after a command's name. `flags` has each flag's value, or no text, by its long name."""

    model: type[Options]
    paths: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)
    flags: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, model: type[Options], arguments: list[str]) -> Self:
        line, waiting = cls(model), list(arguments)
        while waiting:
            argument = waiting.pop(0)
            if argument in ("-h", "--help"):
                line.flags["help"] = ""
            elif argument.startswith("-"):
                line._add_flag(argument, waiting)
            elif "paths" in model.model_fields and not re.match(r"\w+=", argument):
                line.paths.append(argument)
            else:
                line._add_override(argument)
        return line

    def options(self) -> Options:
        """The options as they were typed. Those of a job come from its composed config instead."""
        given = {key_of(override): override.partition("=")[2] for override in self.overrides}
        fields: dict[str, Any] = {key: given[key] for key in self.model.names() if given.get(key, "null") != "null"}
        return self.model.checked(fields | {"paths": self.paths} if self.paths else fields)

    def _add_flag(self, argument: str, waiting: list[str]) -> None:
        flag, _, value = argument.partition("=")
        if not (self.model.config_name and (name := _HYDRA_FLAGS.get(flag))):
            meant = self._meant(flag.lstrip("-").replace("-", "_"))
            advice = f"write {meant}=VALUE" if meant else "--help lists the options"
            raise UserError(f"{flag:.80} is not supported; {advice}")
        if name in _FLAGS_WITH_VALUES and not value:
            if not waiting:
                raise UserError(f"{flag} needs a value")
            value = waiting.pop(0)
        elif name == "info" and not value:
            value = waiting.pop(0) if waiting and re.fullmatch(r"\w[\w-]*", waiting[0]) else "all"
        self.flags[name] = value

    def _add_override(self, argument: str) -> None:
        is_composed, key = bool(self.model.config_name), key_of(argument)
        if "=" not in argument and not (is_composed and argument.startswith("~")):
            raise UserError(f"{argument!r:.80} is no option; write key=value")
        if (meant := self._meant(key)) and meant != key:
            raise UserError(f"there is no option {key!r}; write {meant}= instead")
        if not (meant or is_composed):  # a config may have more keys, which Hydra checks
            raise no_such("option", key, self.model.names())
        self.overrides.append(argument)

    def _meant(self, name: str) -> str | None:
        return next((each for each in (name, _OTHER_WORDS.get(name)) if each in self.model.names()), None)


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def take_paths(paths: list[Path], *names: str) -> list[Path]:
    """Exactly one path for each of `names`."""
    if len(paths) != len(names):
        raise UserError(f"expected {' '.join(names)}, but got {len(paths)} paths; --help explains the command")
    return paths
