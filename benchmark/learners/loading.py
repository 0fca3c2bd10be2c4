"""From a learner's config to its class and its checked settings."""

import inspect
from typing import Any

import pydantic

from ..documents import Document, validated
from ..errors import UserError
from ..own_code import locate
from .learner import Learner


def load_learner(config: dict[str, Any]) -> tuple[str, type[Learner], dict[str, Any]]:
    """The learner's name and class, and its settings."""
    settings = dict(config)
    name, target = str(settings.pop("name", "")), settings.pop("_target_", None)
    if not name.isidentifier() or not target:
        raise UserError("a learner needs a `_target_`, and a `name` of letters, digits and underscores")
    found, _ = locate(str(target), "learner")
    if not (isinstance(found, type) and issubclass(found, Learner)):
        raise UserError(f"learner {name}: {target} is no subclass of {Learner.__module__}.Learner")
    return name, found, _checked(name, found, settings)


def _checked(name: str, learner: type[Learner], settings: dict[str, Any]) -> dict[str, Any]:
    """The settings as `__init__` annotates them, with its defaults. Those for its `**kwargs` pass as they are."""
    _, *parameters = inspect.signature(learner, eval_str=True).parameters.values()
    named = [each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    fields: dict[str, Any] = {
        each.name: (
            Any if each.annotation is each.empty else each.annotation,
            ... if each.default is each.empty else each.default,
        )
        for each in named
    }
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    unchecked = {key: settings.pop(key) for key in list(settings) if takes_any and key not in fields}
    checked = validated(pydantic.create_model(name, __base__=Document, **fields), settings, f"learner {name}")
    return checked.model_dump(mode="json") | unchecked
