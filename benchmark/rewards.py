"""What a choice is paid while a policy learns."""

import functools
import inspect
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from switchfl.dispatch import ClearanceObserver, DispatchObserver, Trap, of_exit_taken, trains_held_up
from switchfl.engine.state import STOP
from switchfl.observer import CompiledObserver
from switchfl.rewards import DEFAULT_STOP_PENALTY, counts_arrivals, ending_reward
from switchfl.vector_env.info import Transitions
from switchfl.vector_env.paying import RewardFunction, check_callable

from .documents import Document, validated
from .documents.configs import CONF_FOLDER
from .documents.yaml_files import read_yaml
from .errors import UserError
from .own_code import locate, own_code_digest

_HALF_STANDING_TOLL = 80  # ticks
_LONGEST_CHARGED = 30  # ticks; how things stood at a choice says little about any later ones
_OBSERVERS_NEEDED = {
    "blocking_toll": ("dispatch", DispatchObserver),
    "trap_penalty": ("clearance", ClearanceObserver),
    "detour_penalty": ("clearance", ClearanceObserver),
}


class Rewards(Document):
    """A `RewardFunction` made of terms. The defaults give `SwitchCore`'s `reward`.

    - `kind` and `stop_penalty` are `SwitchCore`'s `reward` and `stop_penalty`.
    - `team_share` of the reward is the team reward per train, and the rest is the own reward.
    - `per_horizon` divides that by the scenario's horizon, which gives all maps one scale.
    - The tolls are the price of a whole horizon: `toll` on the map, `deadlock_toll` deadlocked there, `lateness_toll`
      late on arrival, and `blocking_toll` for each train that waits for this one. A STOP on the map pays a share of
      `standing_toll`, which grows with the time that the train has stood.
    - An exit pays `trap_penalty` if it traps a train that was not trapped, and `detour_penalty` if it leaves no way out
      without a long detour. Both are features of the clearance observer.
    - A train's last choice gets `arrival_bonus` if the train arrives. If not it pays `truncation_penalty`, also
      `stranded_penalty` if the train is left on the map, and also `deadlock_penalty` if it is deadlocked there.
    """

    kind: Literal["delay", "arrival"] = "delay"
    stop_penalty: float = DEFAULT_STOP_PENALTY
    team_share: float = Field(default=0.0, ge=0, le=1)
    per_horizon: bool = False
    toll: float = 0.0
    standing_toll: float = 0.0
    deadlock_toll: float = 0.0
    lateness_toll: float = 0.0
    blocking_toll: float = 0.0
    trap_penalty: float = 0.0
    detour_penalty: float = 0.0
    arrival_bonus: float = 0.0
    truncation_penalty: float = 0.0
    stranded_penalty: float = 0.0
    deadlock_penalty: float = 0.0

    @model_validator(mode="after")
    def _check_stop_penalty(self) -> Self:
        counts_arrivals(self.kind, self.stop_penalty)
        return self

    def __call__(self, closed: Transitions, trains: np.ndarray | int, horizons: np.ndarray | int) -> np.ndarray:
        mixed = (1 - self.team_share) * closed.reward + self.team_share * closed.team_reward / trains
        tolls = (self.toll + self.deadlock_toll * closed.deadlocked) * closed.ticks_on_map
        tolls += self.lateness_toll * closed.lateness
        stood = np.maximum(closed.ticks_in_cell - closed.tau, 0) * (closed.action == STOP)
        rates = self.standing_toll * stood / (stood + _HALF_STANDING_TOLL)
        if self.blocking_toll:
            rates += self.blocking_toll * trains_held_up(closed.obs)
        tolls += rates * np.minimum(closed.tau, _LONGEST_CHARGED)
        ending = ending_reward(closed, self.arrival_bonus, self.truncation_penalty, self.deadlock_penalty)
        ending -= self.stranded_penalty * closed.stranded
        if self.trap_penalty or self.detour_penalty:
            ending -= self.trap_penalty * of_exit_taken(Trap.SPRINGS_TRAP, closed.obs, closed.action)
            ending -= self.detour_penalty * of_exit_taken(Trap.NEEDS_DETOUR, closed.obs, closed.action)
        return (mixed / horizons if self.per_horizon else mixed) - tolls / horizons + ending

    @property
    def pays_for_the_horizon(self) -> bool:
        """Whether the horizon is a true ending under this reward, so that nothing may be bootstrapped beyond it."""
        return self.kind == "arrival" or bool(self.truncation_penalty or self.stranded_penalty)

    def check_observer(self, observer: CompiledObserver) -> None:
        for term, (name, kind) in _OBSERVERS_NEEDED.items():
            if getattr(self, term) and not isinstance(observer, kind):
                raise UserError(
                    f"{term} needs the {name} observer, not {type(observer).__name__}; choose that, or set it to 0"
                )


def learning_rewards(**settings: Any) -> Rewards:
    """The default for learners, which works with any observer. `docs/results.md` has the experiment behind it."""
    return Rewards(**read_yaml(CONF_FOLDER / "rewards" / "learning.yaml") | settings)


def rewards_for(observer: CompiledObserver, rewards: RewardFunction | None) -> RewardFunction:
    """`rewards`, or else the default for learners, checked to work with this observer."""
    check_callable(rewards := rewards or learning_rewards())
    if isinstance(rewards, Rewards):
        rewards.check_observer(observer)
    return rewards


def load_rewards(config: Mapping[str, Any]) -> tuple[RewardFunction, dict[str, Any]]:
    """The function, and a record that changes with its settings and its code.

    A `_target_` names a function of the transitions, trains and horizons, or a class whose instances are such.
    The other keys are keyword arguments.
    """
    settings = dict(config)
    if not (target := settings.pop("_target_", None)):
        terms = validated(Rewards, settings, "rewards")
        return terms, terms.model_dump()
    found, module = locate(target, "rewards")
    try:
        if inspect.isclass(found):
            found = found(**settings)
        elif settings:
            found = functools.update_wrapper(functools.partial(found, **settings), found)
        inspect.signature(found, follow_wrapped=False).bind("closed", "trains", "horizons")
    except (TypeError, ValueError) as error:
        raise UserError(f"{target} gives no function of the transitions, trains and horizons: {error}") from None
    return found, {
        "own": f"{module}.{target.replace(':', '.').rpartition('.')[2]}",
        "code": own_code_digest(module),
    } | settings
