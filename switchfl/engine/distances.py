"""Distance tables, one row for each distinct itinerary on a map."""

import threading

import numpy as np

from ..compiled import kernel
from ..scenario import ScenarioError
from .state import UNREACHABLE, Track

Nodes = tuple[int, ...]
MAX_TABLE_BYTES = 2 * 2**30


class DistanceTables:
    """Rows of moves left to a target, computed on first use and never changed.

    `rows` is replaced as it grows. An array handed out earlier keeps the rows that it had.
    """

    def __init__(self, track: Track) -> None:
        self._ahead = np.ascontiguousarray(track.nodes["ahead"])
        self._behind = predecessors(self._ahead)
        self._known: dict[tuple[Nodes, int], int] = {}
        self._buffer = np.empty((0, len(self._ahead)), np.int32)
        self._lock = threading.Lock()

    @property
    def rows(self) -> np.ndarray:
        return self._buffer[: len(self._known)]

    def to_targets(self, targets: Nodes) -> int:
        """The row that counts the moves to the nearest of `targets`."""
        return self._row(targets, -1, ())

    def via(self, platforms: Nodes, then: int, targets: Nodes) -> int:
        """The row that leads to a platform and goes on by row `then`.

        It avoids the `targets`, because Flatland takes a train off the map as soon as it enters one.
        """
        return self._row(platforms, then, targets)

    def _row(self, goals: Nodes, then: int, avoided: Nodes) -> int:
        with self._lock:
            if (goals, then) not in self._known:
                row = len(self._known)
                self._make_room(row + 1)
                seeds = np.array([goal for goal in goals if goal not in avoided], np.int32)
                costs = self._buffer[then, seeds] if then >= 0 else np.zeros(len(seeds), np.int32)
                order = np.argsort(costs)
                _search_backwards(
                    self._behind, seeds[order], costs[order], np.array(avoided, np.int32), self._buffer[row]
                )
                self._known[goals, then] = row
            return self._known[goals, then]

    def _make_room(self, count: int) -> None:
        if count <= len(self._buffer):
            return
        most = MAX_TABLE_BYTES // (4 * len(self._ahead))
        if count > most:
            raise ScenarioError(f"a map of this size can have at most {most:,} distinct targets and stops")
        grown = np.empty((min(max(8, 2 * count), most), len(self._ahead)), np.int32)
        grown[: len(self._known)] = self.rows
        self._buffer = grown


def predecessors(ahead: np.ndarray) -> np.ndarray:
    sources, exits = np.nonzero(ahead >= 0)
    behind = np.full_like(ahead, -1)
    # No standard cell leads more than two headings into one exit: the first and the last written.
    behind[ahead[sources, exits], 0] = sources
    behind[ahead[sources, exits][::-1], 1] = sources[::-1]
    return behind


@kernel
def _search_backwards(
    behind: np.ndarray, seeds: np.ndarray, costs: np.ndarray, avoided: np.ndarray, distance: np.ndarray
) -> None:
    """Breadth-first search from seeds in order of cost. A train stops at the first seed that it meets."""
    distance[:] = UNREACHABLE
    for node in avoided:
        distance[node] = -1
    seed_count = 0
    while seed_count < len(seeds) and costs[seed_count] < UNREACHABLE:
        distance[seeds[seed_count]] = costs[seed_count]
        seed_count += 1
    queue = np.empty(len(distance), np.int32)
    head = tail = next_seed = 0
    while head < tail or next_seed < seed_count:
        if next_seed < seed_count and (head == tail or costs[next_seed] <= distance[queue[head]]):
            node = seeds[next_seed]
            next_seed += 1
        else:
            node = queue[head]
            head += 1
        for side in range(2):
            earlier = behind[node, side]
            if earlier >= 0 and distance[earlier] == UNREACHABLE:
                distance[earlier] = distance[node] + 1
                queue[tail] = earlier
                tail += 1
    for node in avoided:
        distance[node] = UNREACHABLE
