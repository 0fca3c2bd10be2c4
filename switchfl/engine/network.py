"""A map as a graph of switches and lines."""

import weakref
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ..scenario import Place, Scenario
from ..scenario.switches import SWITCH_TYPES, Switch
from .distances import DistanceTables
from .track import NodeIndex, build_track

# A map that serves endless timetables starts new tables past this size, so memory stays flat.
_KEPT_TABLE_BYTES = 64 * 2**20
_networks: "weakref.WeakValueDictionary[Any, RailNetwork]" = weakref.WeakValueDictionary()


class RailNetwork:
    """The switches, the compiled track and the distance tables of one map."""

    def __init__(self, grid: np.ndarray, level_free: tuple[tuple[int, int], ...] = ()) -> None:
        self.grid, self.level_free = grid, level_free
        self._index = NodeIndex(grid)
        self.track = build_track(grid, level_free, self._index)
        self._tables = DistanceTables(self.track)

    @cached_property
    def switches(self) -> list[Switch]:
        """All switches, row by row."""
        rows, columns = self.track.switches["row"], self.track.switches["column"]
        cells = zip(rows.tolist(), columns.tolist(), self.grid[rows, columns].tolist(), strict=True)
        return [SWITCH_TYPES[code](row, column, code) for row, column, code in cells]

    def distance_tables(self) -> DistanceTables:
        """The tables to use for one timetable."""
        if self._tables.rows.nbytes > _KEPT_TABLE_BYTES:
            self._tables = DistanceTables(self.track)
        return self._tables

    def nodes_at(self, places: Iterable[Place]) -> dict[Place, int]:
        """The node of each place, or -1 where no track is entered with that heading."""
        distinct = list(set(places))
        nodes = self._index.find(*np.array(distinct, np.int64).reshape(-1, 3).T)
        return dict(zip(distinct, nodes.tolist(), strict=True))

    def place_of(self, node: int) -> Place:
        record = self.track.nodes[node]
        return int(record.row), int(record.column), int(record.heading)

    def __reduce__(self) -> tuple[Any, ...]:
        return map_network, (self.grid, self.level_free)

    def __deepcopy__(self, memo: dict[int, Any]) -> "RailNetwork":
        return self


def map_network(grid: np.ndarray, level_free: tuple[tuple[int, int], ...] = ()) -> RailNetwork:
    """The network of this map, built once for as long as anything uses it."""
    key = (grid.shape, grid.tobytes(), level_free)
    network = _networks.get(key)
    if network is None:
        network = _networks[key] = RailNetwork(grid, level_free)
    return network


def network_of(scenario: Scenario) -> RailNetwork:
    """The scenario's map as a graph, shared by all scenarios on that map."""
    return scenario.derived(_scenario_network)


def _scenario_network(scenario: Scenario) -> RailNetwork:
    return map_network(scenario.grid, scenario.level_free)
