"""What a result records of its router."""

from typing import Any

from ..documents import validated
from ..results.schema import RouterFacts, TrainingFacts
from ..routers.checkpoint import Checkpoint, Training
from ..routers.interface import builder_label, track_and_observer
from ..routers.loading import LoadedRouter


def router_facts(loaded: LoadedRouter, name: str) -> RouterFacts:
    track, observer = track_and_observer(loaded.observer)
    if loaded.is_policy:
        track, observer = "direct", builder_label(loaded.builder)
    elif loaded.sees_graph and track == "local":
        track, observer = "own", f"own ({observer} with the graph)"
    fields: dict[str, Any] = {"name": name, "target": loaded.target_name, "settings": loaded.given_settings}
    fields |= {"track": track, "observer": observer, "training": _training(loaded.router)}
    return validated(RouterFacts, fields, "the router")


def _training(router: Any) -> TrainingFacts | None:
    record = getattr(router, "training_record", None)
    if record is None and isinstance(getattr(router, "checkpoint", None), Checkpoint):
        record = _checkpoint_record(router.checkpoint.training)
    if record is None:
        return None
    details = dict(record)
    headline = {key: details.pop(key) for key in ("budget", "seeds") if key in details}
    return validated(TrainingFacts, headline | {"details": details}, "the router's training_record")


def _checkpoint_record(training: Training) -> dict[str, Any]:
    """The budget counts every run that this one started from."""
    runs = [training]
    while runs[-1].warm_start:
        runs.append(runs[-1].warm_start)
    minutes = sum(run.budget.cpu_seconds for run in runs) / 60
    budget = f"{sum(run.budget.iterations for run in runs):,} iterations, {minutes:.1f} CPU minutes"
    seeds = sorted({run.seed for run in runs if run is training or run.budget.iterations})  # the preset has none
    return {"budget": budget, "seeds": seeds, "checkpoint": training.model_dump(mode="json")}
