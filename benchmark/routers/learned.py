"""From a checkpoint to its compiled router."""

from dataclasses import dataclass

from switchfl.compiled_router import CompiledRouter
from switchfl.lookahead import LookaheadObserver

from ..learners.checkpoint import Checkpoint, load_checkpoint
from .exit_scorer import exit_scorer, scorer_weights
from .interface import OBSERVERS, vector_observer
from .network import layer_weights, network_router


@dataclass(frozen=True)
class TrainedRouter(CompiledRouter):
    checkpoint: Checkpoint | None = None


def trained_router(learner: str, checkpoint: str | None = None) -> TrainedRouter:
    """The router of a learner's checkpoint, by default the shipped one. It plays as it did on validation."""
    loaded = load_checkpoint(learner, checkpoint)
    training = loaded.training
    # Only shipped observers, as loading a checkpoint imports nothing that it names.
    names = (name for name, reference in OBSERVERS.items() if reference.endswith(f":{training.observer}"))
    observer = vector_observer(next(names, "lookahead")) if training.network else LookaheadObserver()
    loaded.check_observer(observer)
    if training.network:
        router = network_router(layer_weights(loaded, observer.size), observer, training.sampled)
    else:
        router = exit_scorer(scorer_weights(loaded))
    return TrainedRouter(router.function, observer, router.memory, hold=training.hold, checkpoint=loaded)
