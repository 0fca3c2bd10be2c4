"""A run as a Hydra job."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from switchfl import ScenarioError

from ..documents import MAX_NAME
from ..errors import UserError
from ..runner.run import RunSettings, run
from .overrides import OWN
from .present_job import optimises, swept_options, swept_values

_NOT_IN_FOLDER_NAMES = ("suite", "router", "launcher", "out", "workers", "timeout", "overwrite")
_CHOICES_OF_ROUTER = {"router._target_", "router.checkpoint"}


@dataclass(frozen=True)
class Report:
    """What a job hands back. As a number it is the share delivered, for sweepers that optimise."""

    folder: Path | None = None
    delivered: float = float("nan")
    error: str | None = None
    swept: dict[str, str] = field(default_factory=dict)

    def __float__(self) -> float:
        return self.delivered


def run_job(options: RunSettings, config: DictConfig) -> Report:
    hydra, settings = HydraConfig.get(), options.model_copy(update={"split": _split(config)})
    overrides = [override.lstrip("+") for override in hydra.overrides.task]
    suite, router = (hydra.runtime.choices[group].removeprefix(OWN) for group in ("suite", "router"))
    label = _folder_name(
        [suite, router], [each for each in overrides if each.partition("=")[0] not in _NOT_IN_FOLDER_NAMES]
    )
    name = _router_name(router, overrides)
    sweeping = hydra.mode == RunMode.MULTIRUN
    if sweeping and settings.out:
        settings = settings.model_copy(update={"out": settings.out / label})
    try:
        folder, result = run(settings, name, label, Path(hydra.runtime.output_dir) if hydra.job.chdir else None)
    except (UserError, ScenarioError, OSError) as error:
        if not sweeping or optimises():
            raise
        return Report(error=f"{label}: {error}")  # the other jobs go on
    return Report(folder, result.summary.delivered, swept=swept_values())


def _split(config: DictConfig) -> str:
    """A sweep over a router's settings tunes it, so by default it keeps off the test scenarios."""
    if config.fresh_seed is not None or "path" in config.suite:
        return config.split or "test"  # these have no other split
    if optimises() and config.split == "test":
        raise UserError("a sweeper that optimises would tune on the test scenarios; leave split=test out")
    settings = {key for key in swept_options() if key.startswith("router.")} - _CHOICES_OF_ROUTER
    return config.split or ("validation" if settings or optimises() else "test")


def _router_name(choice: str, overrides: list[str]) -> str:
    """The config's name, and the settings that the command line changed."""
    changes = dict(each.removeprefix("router.").split("=", 1) for each in overrides if each.startswith("router."))
    name = changes.pop("_target_", choice).strip("'")
    return " ".join([Path(name).name, *(f"{key}={value}" for key, value in changes.items())])[:MAX_NAME]


def _folder_name(choices: list[str], overrides: list[str]) -> str:
    """Safe on any file system, and different for different jobs."""
    exact = "-".join(choices + [override.removeprefix("router.") for override in overrides])
    safe = re.sub(r"[^\w.=-]+", "_", exact, flags=re.ASCII)[:80]
    return safe if safe == exact else f"{safe}-{hashlib.sha256(exact.encode()).hexdigest()[:6]}"
