"""From the config of `rewards=` to a reward function, which may be the user's own."""

import functools
import inspect
from collections.abc import Mapping
from typing import Any

from .cli import UserError
from .documents import validated
from .own_code import locate, own_code_digest
from .rewards import RewardFunction, Rewards


def load_rewards(config: Mapping[str, Any]) -> tuple[RewardFunction, dict[str, Any]]:
    """The function, and a record that changes with its settings and its code.

    A `_target_` names a function of the transitions, trains and horizons, or a class whose instances are such.
    The other keys are keyword arguments.
    """
    settings = dict(config)
    if not (target := settings.pop("_target_", None)):
        terms = validated(Rewards, settings, "rewards")
        return terms, terms.model_dump()
    found, module = locate(target, "rewards")
    try:
        if inspect.isclass(found):
            found = found(**settings)
        elif settings:
            found = functools.update_wrapper(functools.partial(found, **settings), found)
        inspect.signature(found, follow_wrapped=False).bind("closed", "trains", "horizons")
    except (TypeError, ValueError) as error:
        raise UserError(f"{target} gives no function of the transitions, trains and horizons: {error}") from None
    return found, {
        "own": f"{module}.{target.replace(':', '.').rpartition('.')[2]}",
        "code": own_code_digest(module),
    } | settings
