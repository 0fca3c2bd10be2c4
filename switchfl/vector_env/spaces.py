"""Gymnasium's action spaces, which here also sample under the boolean masks of `VectorSwitchEnv`."""

from typing import Any

import numpy as np
from gymnasium import spaces


class Action(spaces.Discrete):
    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(None if mask is None else np.asarray(mask, np.int8), probability)


class Actions(spaces.MultiDiscrete):
    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(None if mask is None else tuple(np.asarray(mask, np.int8)), probability)
