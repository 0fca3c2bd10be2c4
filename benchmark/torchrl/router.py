"""Any `TensorDictModule` policy as a router."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from tensordict import TensorDictBase
from torchrl.envs.utils import ExplorationType, set_exploration_type

from switchfl.observer import CompiledObserver
from switchfl.simulation.holding import NO_HOLD, HoldLike, as_hold

from ..errors import UserError
from ..routers.interface import Briefing
from .batched import GROUP
from .internals import unchecked_tensordict
from .tracing import Outputs, Traced


class PolicyRouter:
    """Asks `policy` for the decisions of `batch_size` worlds at once, in its deterministic mode.

    The policy may read `observation` and `action_mask` and write `action` either in the group `switches`,
    as on the batched env, or at the root. The action may be a number or one-hot. With `sampled`, each action is
    drawn from the policy's `logits` or `probs` instead, by its episode's own random numbers.
    `hold` should be the one that the policy was trained with. `traced` is quicker, and needs a policy that is all
    tensor operations, with no state and no branch on their values.
    """

    def __init__(
        self,
        policy: Callable[[TensorDictBase], TensorDictBase],
        observer: str | CompiledObserver = "standard",
        batch_size: int = 50,
        device: str = "cpu",
        *,
        hold: HoldLike = NO_HOLD,
        sampled: bool = False,
        traced: bool = False,
    ) -> None:
        self.policy = policy.to(device).eval() if isinstance(policy, torch.nn.Module) else policy
        self.observer, self.batch_size, self.device = observer, batch_size, device
        self._on_cpu = torch.device(device).type == "cpu"
        self.hold, self.sampled = as_hold(hold), sampled
        # Making the group takes as long as a layer of a small network.
        keys = getattr(policy, "in_keys", None)
        self._may_read_group = not keys or any(key == GROUP or not isinstance(key, str) for key in keys)
        self._ask = Traced(self._ask_policy) if traced else self._ask_policy

    def begin(self, briefing: Briefing) -> None:
        """There is nothing to forget between episodes, so the runner need not build the policy anew."""

    def batch(
        self, observations: np.ndarray, masks: np.ndarray, rngs: Sequence[np.random.Generator] = ()
    ) -> np.ndarray:
        outputs = self._ask(self._tensor(observations), self._tensor(masks))
        rows = {key: each.numpy(force=True).reshape(len(masks), -1) for key, each in outputs.items()}
        if self.sampled:
            return _sample(rows, masks, rngs)
        actions = rows["action"]
        return actions[:, 0] if actions.shape[1] == 1 else actions.argmax(axis=1)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(array.copy())
        return tensor if self._on_cpu else tensor.to(self.device)

    def _ask_policy(self, observations: torch.Tensor, masks: torch.Tensor) -> Outputs:
        entries = {"observation": observations, "action_mask": masks}
        tensordict = unchecked_tensordict(entries, masks.shape[:1], masks.device)
        if self._may_read_group:
            tensordict.set(GROUP, tensordict.unsqueeze(1))
        with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
            answer = self.policy(tensordict)
        keys = ("logits", "probs") if self.sampled else ("action",)
        found = {key: answer.get((GROUP, key), answer.get(key, None)) for key in keys}
        if outputs := {key: tensor for key, tensor in found.items() if tensor is not None}:
            return outputs
        if self.sampled:
            raise UserError("sampled=True needs a policy that writes 'logits' or 'probs'")
        raise UserError(f"the policy wrote neither 'action' nor ('{GROUP}', 'action')")


def _sample(rows: dict[str, np.ndarray], masks: np.ndarray, rngs: Sequence[np.random.Generator]) -> np.ndarray:
    if len(rngs) != len(masks):
        raise ValueError("a router that samples needs rngs, with a generator for each row")
    logits = rows["logits"] if "logits" in rows else np.log(np.maximum(rows["probs"], np.finfo(np.float32).tiny))
    noise = np.array([rng.gumbel(size=masks.shape[1]) for rng in rngs])
    return np.where(masks, logits + noise, -np.inf).argmax(axis=1)
