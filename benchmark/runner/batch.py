"""The pending choices of several worlds as rows of arrays, for a router with `batch`."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from switchfl.compiled import Bundle, BundleList, Direct, copy_into, kernel, table
from switchfl.engine.episode import act
from switchfl.engine.state import ACTIONS, Episode
from switchfl.simulation import Simulation


class _Rows(Bundle):
    worlds: Annotated[np.ndarray, table(np.int64)]
    observations: Annotated[np.ndarray, table(np.float32, 2)]
    masks: Annotated[np.ndarray, table(np.bool_, 2)]
    actions: Annotated[np.ndarray, table(np.int64)]
    count: int


@kernel
def _gather(episodes: BundleList[Episode], rows: _Rows) -> int:
    rows.count = 0
    for world in range(len(episodes)):
        episode, row = episodes[world], rows.count
        if not episode.over:
            rows.worlds[row], rows.count = world, row + 1
            copy_into(rows.observations[row], episode.observation)
            copy_into(rows.masks[row], episode.mask)
    return rows.count


@kernel
def _answer(episodes: BundleList[Episode], rows: _Rows) -> int:
    for row in range(rows.count):
        if not act(episodes[rows.worlds[row]], rows.actions[row]):
            return row
    return rows.count


_GATHER, _ANSWER = (Direct(each, BundleList.type_of(Episode), _Rows) for each in (_gather, _answer))


class Batch:
    """It has a row for each of `simulations` whose episode is under way, in their order."""

    def __init__(self, simulations: Sequence[Simulation]) -> None:
        size = len(simulations)
        self._episodes = BundleList(simulation.episode for simulation in simulations)
        self._gather, self._answer = _GATHER.call, _ANSWER.call
        self._rows = _Rows(
            worlds=np.zeros(size, np.int64),
            observations=np.zeros((size, len(simulations[0].observation)), np.float32),
            masks=np.zeros((size, ACTIONS), np.bool_),
            actions=np.zeros(size, np.int64),
        )
        self.worlds: list[int] = []

    def gather(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's observation and mask, in arrays that the router may keep. `worlds` then says whose they are."""
        rows = self._rows
        if (count := self._gather(self._episodes, rows)) != len(self.worlds):
            self.worlds = rows.worlds[:count].tolist()
        return rows.observations[:count].copy(), rows.masks[:count].copy()

    def answer(self, actions: np.ndarray) -> int:
        """Carry out the rows' actions up to the first that is masked or no integer. Returns how many were taken."""
        if actions.dtype.kind not in "iub":
            return 0
        self._rows.actions[: len(actions)] = actions
        return self._answer(self._episodes, self._rows)
