"""The runs of one entry: one for each training seed of one method."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..results.folder import StoredResult


def seed_folder(seed: int) -> str:
    return f"seed-{seed}"


def training_seeds(runs: Sequence[StoredResult], claimed: Sequence[int]) -> list[int]:
    """Each run's seed, as claimed or else as its router says. A single run needs none."""
    recorded = [_recorded_seeds(run) for run in runs]
    if not claimed and all(len(seeds) == 1 for seeds in recorded):
        claimed = [seeds[0] for seeds in recorded]
    if not claimed and len(runs) == 1:
        return []
    if len(claimed) != len(runs):
        raise UserError(
            f"training_seeds names {len(claimed)} seeds for {len(runs)} runs; an entry holds one run for each seed"
        )
    for run, seed, seeds in zip(runs, claimed, recorded, strict=True):
        if seeds and seed not in seeds:
            raise UserError(f"{run.folder} is claimed as training seed {seed}, but its router says {seeds[0]}")
        if claimed.count(seed) > 1:
            raise UserError(f"two runs have the training seed {seed}; an entry holds one run for each seed")
    return list(claimed)


def check_one_method(runs: Sequence[StoredResult]) -> None:
    method = _method(runs[0])
    seen: dict[tuple[Any, ...], Path] = {}
    for run in runs:
        if other := [name for name, value in _method(run).items() if value != method[name]]:
            raise UserError(f"{runs[0].folder} and {run.folder} differ in their {other[0]}, so they are not one entry")
        weights = (run.result.router.digest, run.result.log_hash, tuple(_recorded_seeds(run)))
        if weights in seen:
            raise UserError(f"{seen[weights]} and {run.folder} are runs of the same weights, not of two seeds")
        seen[weights] = run.folder


def _method(run: StoredResult) -> dict[str, Any]:
    router, checkpoint = run.result.router, _checkpoint(run)
    return {
        "suite": run.result.suite.hash,
        "tasks": [episode.key for episode in run.result.episodes],
        "router": router.short_target,
        "observer": router.observer,
        "learner": checkpoint.get("learner"),
        "learner's settings": checkpoint.get("settings"),
        "training tasks": checkpoint.get("recipe"),
    }


def _recorded_seeds(run: StoredResult) -> list[int]:
    """A checkpoint's own seed, without those of its warm starts."""
    if isinstance(seed := _checkpoint(run).get("seed"), int):
        return [seed]
    return training.seeds if (training := run.result.router.training) else []


def _checkpoint(run: StoredResult) -> dict[str, Any]:
    training = run.result.router.training
    return record if training and isinstance(record := training.details.get("checkpoint"), dict) else {}
