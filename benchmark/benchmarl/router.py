"""A policy that `switchfl benchmarl` trained, as a router. It is built from data, and nothing is unpickled."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import torch
from benchmarl.models.common import Model
from pydantic import Field, JsonValue
from torchrl.data import Composite, Unbounded

from switchfl import Hold, Scenario
from switchfl.engine.state import ACTIONS, STOP
from switchfl.observer import CompiledObserver
from switchfl.slots import LAYOUTS, View

from ..documents import Document, validated
from ..errors import UserError, one_line
from ..routers.checkpoint import Arrays, Checkpoint, find
from ..routers.interface import Briefing
from ..routers.learned import trained_observer
from ..torchrl import GROUP
from ..torchrl.batches import as_tensordict
from ..torchrl.slots import view_entries
from .combinations import check_tie
from .models import Inputs, load_model

LEARNER_PREFIX = "benchmarl_"
Rngs = Sequence[np.random.Generator]


class PolicySpec(Document):
    """With the weights, all that a policy is. These are among the `settings` of its checkpoint."""

    layout: Literal["per_train", "per_switch", "batched"]
    model: dict[str, JsonValue]
    inputs: Inputs
    neighbours: int = Field(ge=0, le=1000)
    shares_weights: bool
    tied_to: str | None
    sampled: bool


def tensors_of(module: torch.nn.Module) -> Arrays:
    """TorchRL's modules also list shapes, and placeholders that have no values."""
    found = module.state_dict().items()
    return {name: each.detach().cpu().numpy() for name, each in found if torch.is_tensor(each) and not each.is_meta}


def load_tensors(module: torch.nn.Module, arrays: Arrays) -> None:
    if {name: each.shape for name, each in tensors_of(module).items()} != {n: a.shape for n, a in arrays.items()}:
        raise UserError("the checkpoint's arrays are not those of its model")
    module.load_state_dict(module.state_dict() | {name: torch.tensor(array) for name, array in arrays.items()})


class _Policy:
    """Takes the allowed action with the highest output or, if it is `sampled`, draws by their softmax."""

    batch_size = 50
    checkpoint: Checkpoint | None = None

    def __init__(self, policy_spec: PolicySpec, weights: Arrays, observer: CompiledObserver, hold: Hold) -> None:
        self.policy_spec, self.weights, self.observer, self.hold = policy_spec, weights, observer, hold
        self._config, self._models = load_model(policy_spec.model), dict[int, Model]()
        self._group = LAYOUTS[policy_spec.layout].group if policy_spec.layout in LAYOUTS else GROUP
        self._memory: Any = None

    def begin(self, briefing: Briefing) -> None:
        self._memory = None

    def _actions(self, entries: dict[str, np.ndarray], rngs: Rngs) -> np.ndarray:
        worlds, slots = shape = entries["action_mask"].shape[:2]
        if slots not in self._models:
            self._models[slots] = self._build(entries, slots)
        seen = as_tensordict({"is_init": np.zeros((worlds, 1), np.bool_)}, (worlds,))
        seen[self._group] = as_tensordict(entries, shape)
        if self._config.is_rnn:
            seen[self._group].update(
                self._config.get_model_state_spec().zero(shape) if self._memory is None else self._memory
            )
        with torch.no_grad():
            answer = self._models[slots](seen)
        self._memory = answer.get(("next", self._group), None)
        scores = np.where(entries["action_mask"], answer[self._group, "logits"].numpy(), -np.inf)
        if self.policy_spec.sampled:
            # Only slots with a choice draw, so an episode's numbers do not depend on the size of its batch.
            chooses = entries["action_mask"][..., :STOP].any(-1)
            counts = zip(rngs, chooses.sum(1).tolist(), strict=True)
            scores[chooses] += np.concatenate([rng.gumbel(size=(count, ACTIONS)) for rng, count in counts])
        return scores.argmax(-1)

    def _build(self, entries: dict[str, np.ndarray], slots: int) -> Model:
        """A model is made for one number of slots, though shared weights fit any."""

        def spec(shapes: dict[str, tuple[int, ...]]) -> Composite:
            leaves = {key: Unbounded(shape[1:]) for key, shape in shapes.items()}
            return Composite({self._group: Composite(leaves, shape=(slots,))})

        with torch.random.fork_rng(devices=[]):  # the runner takes any draw for sampling
            model = self._config.get_model(
                input_spec=spec({key: entries[key].shape for key in self.policy_spec.inputs.keys}),
                output_spec=spec({"logits": entries["action_mask"].shape}),
                agent_group=self._group,
                input_has_agent_dim=True,
                n_agents=slots,
                centralised=False,
                share_params=self.policy_spec.shares_weights,
                device="cpu",
                action_spec=Composite(),
            )
        load_tensors(model, self.weights)
        return model.eval()


class BatchedPolicy(_Policy):
    def batch(self, observations: np.ndarray, masks: np.ndarray, rngs: Rngs) -> np.ndarray:
        return self._actions({"observation": observations[:, None], "action_mask": masks[:, None]}, rngs)[:, 0]


class SlotPolicy(_Policy):
    @property
    def layout(self) -> str:
        return self.policy_spec.layout

    @property
    def neighbours(self) -> int:
        return self.policy_spec.neighbours

    def all_slots(self, view: View, rngs: Rngs) -> np.ndarray:
        return self._actions(view_entries(view, self.policy_spec.inputs.sets), rngs)

    def check_suite(self, suite: Any) -> None:
        if self.policy_spec.tied_to:
            check_tie(self.policy_spec.tied_to, self.layout, _test_scenarios(suite))


def _test_scenarios(suite: Any) -> Iterator[tuple[str, Scenario]]:
    frozen = suite.freeze()
    return ((key.task, frozen.scenario(key)) for key in suite.episodes_in(frozen))


def policy_router(policy_spec: PolicySpec, weights: Arrays, observer: CompiledObserver, hold: Hold) -> _Policy:
    return (BatchedPolicy if policy_spec.layout == "batched" else SlotPolicy)(policy_spec, weights, observer, hold)


def benchmarl_router(checkpoint: str | None = None, observer: str | None = None) -> _Policy:
    """`checkpoint` is a file or a run's folder. `observer` names the user's own, if the policy had one."""
    if checkpoint is None:
        raise UserError("add router.checkpoint=, with the folder or file that `switchfl benchmarl` named")
    loaded = Checkpoint.load(find(checkpoint))
    training = loaded.training
    if not training.learner.startswith(LEARNER_PREFIX):
        raise UserError(f"{loaded.source} is for router {one_line(training.learner, 60)!r}, not 'benchmarl'")
    policy_spec = validated(
        PolicySpec, {name: training.settings.get(name) for name in PolicySpec.model_fields}, checkpoint
    )
    router = policy_router(policy_spec, loaded.arrays, trained_observer(loaded, observer), Hold(*training.hold))
    router.checkpoint = loaded
    return router
