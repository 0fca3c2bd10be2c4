"""From a checkpoint to its compiled router."""

from switchfl.observer import CompiledObserver

from ..errors import UserError
from .checkpoint import Checkpoint, TrainedRouter, load_checkpoint
from .exit_scorer import trained_scorer
from .interface import OBSERVERS, vector_observer
from .network import layer_weights, network_router


def trained_router(learner: str, checkpoint: str | None = None, observer: str | None = None) -> TrainedRouter:
    """The router of a learner's checkpoint, by default the shipped one. It plays as it did on validation."""
    loaded = load_checkpoint(learner, checkpoint)
    training, chosen = loaded.training, trained_observer(loaded, observer)
    if not training.network:
        return trained_scorer(learner, checkpoint)
    router = network_router(layer_weights(loaded, chosen.size), chosen, training.sampled)
    return TrainedRouter(router.function, chosen, router.memory, hold=training.hold, checkpoint=loaded)


def trained_observer(loaded: Checkpoint, named: str | None) -> CompiledObserver:
    """The shipped observer that a checkpoint names. The user names their own, as a checkpoint imports nothing."""
    kind = loaded.training.observer
    shipped = (name for name, reference in OBSERVERS.items() if reference.endswith(f":{kind}"))
    if not (name := named or next(shipped, None)):
        raise UserError(
            f"{loaded.source} was trained with the own observer {kind!r:.60}; add router.observer=FILE.py:NAME"
        )
    loaded.check_observer(observer := vector_observer(name))
    return observer
