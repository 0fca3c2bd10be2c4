"""Between a `Score` and Flatland's reward classes."""

from typing import Any

from ..scenario import ECML_2026, ScenarioError, Score, checked_score
from . import flatland_compat as flatland


def score_of(rewards: Any) -> Score:
    """Flatland's default rewards with any parameters. A subclass may set those, but change no method."""
    for part in (rewards, getattr(rewards, "_proxy", rewards)):
        stock = flatland.DefaultRewards if isinstance(part, flatland.DefaultRewards) else flatland.BaseDefaultRewards
        if not isinstance(part, stock):
            raise _refusal(rewards, "they are not Flatland's DefaultRewards")
        for name, method in vars(stock).items():
            if callable(method) and not name.startswith("__") and changes(part, stock, name):
                raise _refusal(rewards, f"they change {name}")
    return checked_score(Score(*(getattr(part, name) for name in Score._fields)))


def changes(instance: Any, stock: type, method: str) -> bool:
    """Whether an object's method is not that of its base class."""
    return getattr(getattr(instance, method), "__func__", None) is not getattr(stock, method)


def _refusal(rewards: Any, reason: str) -> ScenarioError:
    return ScenarioError(
        f"the rewards {type(rewards).__name__} are not supported, as {reason}; "
        "give the env DefaultRewards, with any parameters, or ECML2026Rewards"
    )


def rewards_of(score: Score) -> flatland.DefaultRewards:
    return flatland.ECML2026Rewards() if score == ECML_2026 else flatland.DefaultRewards(**score._asdict())
