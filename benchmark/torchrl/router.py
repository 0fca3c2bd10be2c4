"""Any `TensorDictModule` policy as a router."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from torchrl.envs.utils import ExplorationType, set_exploration_type

from switchfl.observer import CompiledObserver
from switchfl.simulation.holding import NO_HOLD, HoldLike, as_hold

from ..errors import UserError
from ..routers.interface import Briefing
from .batched import GROUP


class PolicyRouter:
    """Asks `policy` for the decisions of `batch_size` worlds at once, in its deterministic mode.

    The policy may read `observation` and `action_mask` and write `action` either in the group `switches`,
    as on the batched env, or at the root. The action may be a number or one-hot. With `sampled`, each action is
    drawn from the policy's `logits` or `probs` instead, by its episode's own random numbers.
    `hold` should be the one that the policy was trained with.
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
    ) -> None:
        self.policy = policy.to(device).eval() if isinstance(policy, torch.nn.Module) else policy
        self.observer, self.batch_size, self.device = observer, batch_size, device
        self.hold, self.sampled = as_hold(hold), sampled

    def begin(self, briefing: Briefing) -> None:
        """There is nothing to forget between episodes, so the runner need not build the policy anew."""

    def batch(
        self, observations: np.ndarray, masks: np.ndarray, rngs: Sequence[np.random.Generator] = ()
    ) -> np.ndarray:
        seen = {"observation": torch.tensor(observations), "action_mask": torch.tensor(masks)}
        tensordict = TensorDict(seen, [len(masks)], device=self.device)
        tensordict[GROUP] = tensordict.unsqueeze(1)
        with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
            answer = self.policy(tensordict)
        if self.sampled:
            return _sample(answer, masks, rngs)
        if (actions := _rows(answer, "action")) is None:
            raise UserError(f"the policy wrote neither 'action' nor ('{GROUP}', 'action')")
        return actions[:, 0] if actions.shape[1] == 1 else actions.argmax(axis=1)


def _rows(answer: TensorDictBase, key: str) -> np.ndarray | None:
    values = answer.get((GROUP, key), answer.get(key, None))
    return None if values is None else values.reshape(len(answer), -1).cpu().numpy()


def _sample(answer: TensorDictBase, masks: np.ndarray, rngs: Sequence[np.random.Generator]) -> np.ndarray:
    if len(rngs) != len(masks):
        raise ValueError("a router that samples needs rngs, with a generator for each row")
    if (logits := _rows(answer, "logits")) is None:
        if (chances := _rows(answer, "probs")) is None:
            raise UserError("sampled=True needs a policy that writes 'logits' or 'probs'")
        logits = np.log(np.maximum(chances, np.finfo(np.float32).tiny))
    noise = np.array([rng.gumbel(size=masks.shape[1]) for rng in rngs])
    return np.where(masks, logits + noise, -np.inf).argmax(axis=1)
