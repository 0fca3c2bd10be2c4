"""Flatland policies as routers, and the observation builders that they come with. Neither needs Flatland imported."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from hydra.utils import instantiate

from ..errors import UserError
from ..own_code import locate

DEFAULT_BUILDER = {
    "_target_": "flatland.envs.observations.TreeObsForRailEnv",
    "max_depth": 3,
    "predictor": {"_target_": "flatland.envs.predictions.ShortestPathPredictorForRailEnv"},
}
"""That of Flatland's own commands."""


def is_policy(router: Any) -> bool:
    return hasattr(router, "act_many")


def builder_factory(described: Any) -> Callable[[], Any]:
    """From an observation builder, its class or factory, the name of any of those, or a Hydra config."""
    if isinstance(described, Mapping):
        return lambda: _checked(instantiate(described, _convert_="all"), described)
    found = locate(described, "obs_builder")[0] if isinstance(described, str) else described
    if not (inspect.isclass(found) or inspect.isroutine(found)):
        return lambda: _checked(found, described)
    try:
        inspect.signature(found).bind()
    except TypeError as error:
        raise UserError(
            f"{found.__name__} cannot be called to make an observation builder: {error}; "
            "name a function that makes it, or give obs_builder a config with a _target_"
        ) from None
    return lambda: _checked(found(), described)


def _checked(builder: Any, described: Any) -> Any:
    if not (hasattr(builder, "get_many") and hasattr(builder, "reset")):
        raise UserError(
            f"obs_builder {described!r:.200} gives a {type(builder).__name__}, which is no Flatland ObservationBuilder"
        )
    return builder
