"""Turns the batched env's stream of decisions into semi-MDP transitions."""

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase

from ..torchrl import GROUP

_SEEN = ((GROUP, "observation"), (GROUP, "action_mask"), "state")
_DECIDED = ((GROUP, "action"), (GROUP, "log_prob"), "decision")
_STEP_BITS = 40  # A world and a step are packed into one number, to be searched for together.


class Relinker:
    """Pairs each decision with the same train's next one. Give it every batch of a collector, in order.

    A decision whose transition is still open waits for a later batch, so that long waits and
    deadlocks are learned from as often as they happen.

    Arrival and deadlock are `terminated`. A train that is merely under way at the horizon is not: for want
    of a next observation it bootstraps from its last. Turn `bootstrap_truncation` off where a truncation
    penalty stands for the rest of the journey.
    """

    def __init__(self, bootstrap_truncation: bool = True) -> None:
        self.bootstrap_truncation = bootstrap_truncation
        self._open: list[TensorDictBase] = []

    def __call__(self, batch: TensorDictBase) -> TensorDictBase:
        """From worlds x steps to a flat batch in which each train's transitions follow each other.

        `done` marks where the next row does not go on with the same train, and `steps_to_next_obs` is tau.
        """
        worlds, steps = batch.shape
        world = np.repeat(np.arange(worlds, dtype=np.int64), steps)  # NumPy 1 on Windows would give int32
        new = batch.select(*_SEEN, *_DECIDED, strict=False).reshape(-1)
        new["decision", "world"] = torch.from_numpy(world)
        rows = TensorDict.cat([*self._open, new])
        decisions, links = _columns(rows["decision"]), _columns(batch["transition"]) | {"world": world}
        at, onward = (_find(decisions, world, links[name]) for name in ("step", "next_step"))
        self._open = [rows[torch.from_numpy(_still_open(decisions, at[at >= 0], worlds))]]

        usable = np.flatnonzero((at >= 0) & ((onward >= 0) | (links["next_step"] < 0)))
        usable = usable[np.lexsort([decisions[name][at[usable]] for name in ("step", "train", "episode", "world")])]
        at, onward, links = at[usable], onward[usable], {name: column[usable] for name, column in links.items()}
        last = onward < 0
        ends = last & (links["arrived"] | links["deadlocked"] | (not self.bootstrap_truncation))
        linked = rows[torch.from_numpy(at)]
        linked["next"] = rows.select(*_SEEN, strict=False)[torch.from_numpy(np.where(last, at, onward))]
        row_below = np.append(at[1:], -2)  # The last has none, and -1 would match a train with no next decision.
        results = {"reward": links["reward"], "terminated": ends, "done": onward != row_below}
        for name, column in results.items():
            linked["next", GROUP, name] = torch.from_numpy(column).view(-1, 1, 1)
        linked["steps_to_next_obs"] = torch.from_numpy(links["tau"]).view(-1, 1, 1)
        return linked


def _columns(tensordict: TensorDictBase) -> dict[str, np.ndarray]:
    return {name: values.reshape(-1).cpu().numpy() for name, values in tensordict.items()}


def _find(decisions: dict[str, np.ndarray], world: np.ndarray, step: np.ndarray) -> np.ndarray:
    """The row of each (world, step), or -1."""
    held, wanted = decisions["world"] << _STEP_BITS | decisions["step"], world << _STEP_BITS | step
    order = np.argsort(held, kind="stable")
    rows = order[np.searchsorted(held[order], wanted, side="right") - 1]
    return np.where(held[rows] == wanted, rows, -1)


def _still_open(decisions: dict[str, np.ndarray], closed: np.ndarray, worlds: int) -> np.ndarray:
    """Transitions come in order, so a decision from before a closed one's episode was abandoned by a reset."""
    latest_episode = np.zeros(worlds, np.int64)
    np.maximum.at(latest_episode, decisions["world"][closed], decisions["episode"][closed])
    still_open = decisions["episode"] >= latest_episode[decisions["world"]]
    still_open[closed] = False
    return np.flatnonzero(still_open)
