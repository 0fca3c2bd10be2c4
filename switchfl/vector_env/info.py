"""What a step of `VectorSwitchEnv` reports besides observations and rewards."""

import functools
from typing import Any

import numpy as np

from ..engine.state import OUTCOME
from .kernels import REPORT

_MASKS = np.array([[open_exits & 1, open_exits >> 1, 1] for open_exits in range(4)], np.bool_)
ONLY_STOP = _MASKS[0]


class Transitions:
    """The transitions that closed in one step, as arrays with the field names of `core.Transition`.

    `world` and `episode` say where each belongs. Switches are numbered row by row. Where there is no
    next decision, `next_switch` is -1, `next_obs` is zero and `next_mask` allows only STOP.
    """

    def __init__(
        self, reports: np.ndarray, obs: np.ndarray, pending_obs: np.ndarray, pending_masks: np.ndarray
    ) -> None:
        self.reports, self.obs = reports, obs
        self._pending_obs, self._pending_masks = pending_obs, pending_masks

    def __len__(self) -> int:
        return len(self.reports)

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in (REPORT.names or ()):
            raise AttributeError(name)
        return self.reports[name]

    def __getitem__(self, name: str) -> np.ndarray:
        return getattr(self, name)

    @property
    def mask(self) -> np.ndarray:
        return _MASKS[self.open_exits]

    @property
    def next_obs(self) -> np.ndarray:
        return np.where(self.next_switch[:, None] >= 0, self._pending_obs[self.world], np.float32(0))

    @property
    def next_mask(self) -> np.ndarray:
        return np.where(self.next_switch[:, None] >= 0, self._pending_masks[self.world], ONLY_STOP)

    def by_world(self) -> np.ndarray:
        """An array that holds the `Transitions` of each world."""
        parts = np.empty(len(self._pending_obs), object)
        ends = np.searchsorted(self.world, np.arange(len(parts) + 1)).tolist()
        for world, rows in enumerate(map(slice, ends, ends[1:])):
            parts[world] = Transitions(self.reports[rows], self.obs[rows], self._pending_obs, self._pending_masks)
        return parts


class StepInfo(dict[str, Any]):
    """Looked up, `transitions` and `outcomes` have a row for each transition and each finished episode.

    Gymnasium's wrappers go through `items()` and demand a row for each world, so there they have that.
    """

    def items(self) -> Any:
        by_world = {
            "transitions": self["transitions"].by_world(),
            "outcomes": _by_world(self["outcomes"], self["_outcomes"]),
        }
        return (self.copy() | by_world).items()

    def __reduce__(self) -> tuple[Any, ...]:
        return StepInfo, (self.copy(),)


def with_masks(entries: dict[str, Any], worlds: np.ndarray) -> dict[str, Any]:
    """Gymnasium pairs each `key` with a `_key`, which says for which worlds it holds."""
    return entries | dict.fromkeys(_mask_keys(*entries), worlds)


@functools.cache
def _mask_keys(*keys: str) -> tuple[str, ...]:
    return tuple(f"_{key}" for key in keys)


def final_entries(ended: np.ndarray, outcomes: np.ndarray, scenarios: np.ndarray, size: int) -> dict[str, Any]:
    """Gymnasium's `final_obs` and `final_info`. A finished world has no decision, so it sees zeros."""
    observations, by_world = np.empty(len(ended), object), _by_world(outcomes, ended)
    for world, zeros in zip(ended.nonzero()[0].tolist(), np.zeros((len(outcomes), size), np.float32), strict=True):
        observations[world] = zeros
    figures = {name: by_world[name] for name in OUTCOME.names or ()} | {"scenario": scenarios}
    return with_masks({"final_obs": observations, "final_info": with_masks(figures, ended)}, ended)


def _by_world(outcomes: np.ndarray, ended: np.ndarray) -> np.ndarray:
    spread = np.zeros(len(ended), OUTCOME)
    spread.put(ended.nonzero()[0], outcomes)
    return spread
