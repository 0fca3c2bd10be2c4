"""What a decision is paid on the batched env."""

from typing import Literal

import numpy as np
from pydantic import Field

from switchfl.rewards import DEFAULT_STOP_PENALTY
from switchfl.vector_env import Transitions

from ..documents import Document


class Rewards(Document):
    """A mix of the train's own reward and the team's, and of its ending. The defaults give `SwitchCore`'s `reward`.

    - `kind` and `stop_penalty` are `SwitchCore`'s `reward` and `stop_penalty`.
    - `team_share` of the reward is the team reward per train, and the rest is the own reward.
    - `per_horizon` divides that by the scenario's horizon, which gives all maps one scale.
    - A train's last decision then gets `arrival_bonus`, or pays `deadlock_penalty` if the train is
      deadlocked, or `truncation_penalty` if it failed to arrive for another reason.
    """

    kind: Literal["delay", "arrival"] = "delay"
    stop_penalty: float = DEFAULT_STOP_PENALTY
    team_share: float = Field(default=0.0, ge=0, le=1)
    per_horizon: bool = False
    arrival_bonus: float = 0.0
    deadlock_penalty: float = 0.0
    truncation_penalty: float = 0.0

    def pay(self, closed: Transitions, trains: np.ndarray, horizons: np.ndarray) -> np.ndarray:
        """The reward of each transition. `trains` and `horizons` are those of its scenario."""
        mixed = (1 - self.team_share) * closed.reward + self.team_share * closed.team_reward / trains
        penalties = np.where(closed.deadlocked, self.deadlock_penalty, self.truncation_penalty * closed.truncated)
        return (mixed / horizons if self.per_horizon else mixed) + self.arrival_bonus * closed.terminal - penalties
