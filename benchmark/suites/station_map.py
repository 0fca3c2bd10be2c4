"""A map with stations, and reading a user's."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from switchfl import Scenario, ScenarioError
from switchfl.bridge.files import JSON_OBJECT
from switchfl.engine.network import map_network
from switchfl.scenario import checked_grid
from switchfl.scenario.cells import DIAMOND
from switchfl.scenario.file import MAX_UNPACKED_BYTES, read_json
from switchfl.scenario.json_parts import JsonPart

from ..documents import read_limited
from ..errors import one_line

Cell = tuple[int, int]
Stations = Sequence[Sequence[Cell]]


class StationMap:
    """A map whose `stations` are each a list of platform cells."""

    def __init__(self, grid: Any, bridges: Sequence[Cell], stations: Stations) -> None:
        grid = checked_grid(grid)
        for row, column in bridges:
            if _code_at(grid, row, column) != DIAMOND:
                raise ScenarioError(f"the bridge at ({row}, {column}) is not a crossing")
        if len(stations) < 2 or not all(stations):
            raise ScenarioError("lines need at least two stations, each with a platform")
        seen: set[Cell] = set()
        for row, column in (cell for station in stations for cell in station):
            if not _code_at(grid, row, column):
                raise ScenarioError(f"the platform at row {row}, column {column} is not on track")
            if (row, column) in seen:
                raise ScenarioError(f"the platform at row {row}, column {column} is listed twice")
            seen.add((row, column))
        self.network = map_network(grid, tuple(sorted(set(bridges))))
        self.stations = [sorted(station) for station in stations]

    @cached_property
    def platforms(self) -> list[list[int]]:
        """For each station, the nodes on its platforms."""
        places = [[(*cell, heading) for cell in station for heading in range(4)] for station in self.stations]
        nodes = self.network.nodes_at(place for station in places for place in station)
        return [[nodes[place] for place in station if nodes[place] >= 0] for station in places]

    @cached_property
    def station_at(self) -> dict[int, int]:
        """The station of each node that is on a platform."""
        return {node: station for station, nodes in enumerate(self.platforms) for node in nodes}


def read_station_map(path: Path, stations: Stations | None) -> StationMap:
    """The map of a file from Flatland's scenario editor, or of any scenario file. `stations` replace its own."""
    content = read_limited(path, MAX_UNPACKED_BYTES)
    try:
        if (scene := _editor_scene(content)) is not None:
            bridges = [(row, column) for row, column in (cell.integers(2) for cell in scene["overpasses"])]
            grid = [row.integers() for row in scene["grid"]]
            return StationMap(grid, bridges, _editor_stations(scene) if stations is None else stations)
        scenario = Scenario.load(path)
        if stations is None:
            raise ScenarioError("it names no stations; list their platforms in the task's `stations`")
        return StationMap(scenario.grid, scenario.level_free, stations)
    except ScenarioError as error:
        raise ScenarioError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None


def _editor_scene(content: bytes) -> JsonPart | None:
    if not JSON_OBJECT.match(content):
        return None
    try:
        document = read_json(content)
    except (ValueError, RecursionError) as error:
        raise ScenarioError(f"it is damaged or no JSON: {one_line(error)}") from None
    return JsonPart({"overpasses": []} | document) if "grid" in document else None


def _editor_stations(scene: JsonPart) -> Stations:
    stations: dict[int, list[Cell]] = {}
    for platform in scene["stations"]:
        stations.setdefault(platform["id"].integer(), []).append((platform["r"].integer(), platform["c"].integer()))
    return list(stations.values())


def _code_at(grid: np.ndarray, row: int, column: int) -> int:
    return int(grid[row, column]) if 0 <= row < grid.shape[0] and 0 <= column < grid.shape[1] else 0
