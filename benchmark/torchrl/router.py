"""Any `TensorDictModule` policy as a router."""

from collections.abc import Callable

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from torchrl.envs.utils import ExplorationType, set_exploration_type

from switchfl.observer import CompiledObserver

from ..cli import UserError
from ..routers.interface import Briefing
from .batched import GROUP


class PolicyRouter:
    """Asks `policy` for the decisions of `batch_size` worlds at once, in its deterministic mode.

    The policy may read `observation` and `action_mask` and write `action` either in the group `switches`,
    as on the batched env, or at the root. The action may be a number or one-hot.
    """

    def __init__(
        self,
        policy: Callable[[TensorDictBase], TensorDictBase],
        observer: str | CompiledObserver = "standard",
        batch_size: int = 50,
        device: str = "cpu",
    ) -> None:
        self.policy = policy.to(device).eval() if isinstance(policy, torch.nn.Module) else policy
        self.observer, self.batch_size, self.device = observer, batch_size, device

    def begin(self, briefing: Briefing) -> None:
        """There is nothing to forget between episodes, so the runner need not build the policy anew."""

    def batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        seen = {"observation": torch.tensor(observations), "action_mask": torch.tensor(masks)}
        tensordict = TensorDict(seen, [len(masks)], device=self.device)
        tensordict[GROUP] = tensordict.unsqueeze(1)
        with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
            answer = self.policy(tensordict)
        actions = answer.get((GROUP, "action"), answer.get("action", None))
        if actions is None:
            raise UserError(f"the policy wrote neither 'action' nor ('{GROUP}', 'action')")
        actions = actions.reshape(len(masks), -1).cpu().numpy()
        return actions[:, 0] if actions.shape[1] == 1 else actions.argmax(axis=1)
