"""A run as a Hydra job."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from switchfl import ScenarioError

from ..cli import UserError
from ..documents import MAX_NAME, validated
from ..overrides import OWN
from .run import RunSettings, run

_NOT_IN_FOLDER_NAMES = ("suite", "router", "launcher", "out", "workers", "timeout", "overwrite")


@dataclass(frozen=True)
class Report:
    """What a job hands back. As a number it is the share delivered, for sweepers that optimise."""

    folder: Path | None = None
    delivered: float = float("nan")
    error: str | None = None

    def __float__(self) -> float:
        return self.delivered


def run_job(config: DictConfig) -> Report:
    hydra = HydraConfig.get()
    fields: dict = OmegaConf.to_container(config, resolve=True)  # type: ignore[assignment]
    OmegaConf.to_container(config.suite, throw_on_missing=True)
    settings = validated(RunSettings, fields | {"out": OmegaConf.select(config, "out")}, "the command line")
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
        folder, result = run(settings, name, label)
    except (UserError, ScenarioError, OSError) as error:
        if not sweeping:
            raise
        return Report(error=f"{label}: {error}")  # the other jobs go on
    return Report(folder, result.summary.delivered)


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
