"""What a job can tell of the sweep that it is part of."""

import re
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode

from .command_line import key_of
from .overrides import OWN

SWEPT_VARIABLE = "SWITCHFL_SWEPT"  # Hydra tells a job only its own values


def has_basic_sweeper(hydra: Any) -> bool:
    """For the `hydra` node of a config: whether a sweep plays every combination."""
    return hydra.sweeper._target_.endswith(".BasicSweeper")


def optimises() -> bool:
    """Whether the present job is a trial of a sweeper that searches for the best result."""
    hydra = HydraConfig.get()
    return hydra.mode == RunMode.MULTIRUN and not has_basic_sweeper(hydra)


def swept_options() -> list[str]:
    """The keys that have several values in the present job's sweep."""
    return list(filter(None, HydraConfig.get().job.env_set.get(SWEPT_VARIABLE, "").split(",")))


def swept_values() -> dict[str, str]:
    """The present job's value for each of `swept_options`, as it was typed."""
    given = {key_of(override): override.partition("=")[2] for override in HydraConfig.get().overrides.task}
    plain = {key: re.sub(r"\\([^\w.])", r"\1", value.strip("'\"")) for key, value in given.items()}  # Hydra escapes `:`
    return {key: plain[key].removeprefix(OWN) for key in swept_options() if key in plain}
