"""Generates a main-line map: a mesh of double track, with a station of four platforms between any two junctions.

Track is laid for trains that keep to the right. They may still use either track, and change at a crossover.
"""

import itertools
from collections import defaultdict

import numpy as np

from switchfl import ScenarioError
from switchfl.scenario.cells import COLUMN_STEP, DIAMOND, EAST, ROW_STEP, SOUTH, cell_code, turn_around

from .station_map import Cell, StationMap
from .task import MIN_STATION_SPACING

_MARGIN = 2
_LINK_CHANCE = 0.75
_JUNCTION_REACH = 2  # cells from a junction's middle square to where plain track begins
_LOOP_REACH = 2  # from a platform to each end of its loop
_CROSSOVERS = (4, 6)  # from a platform
_STATION_REACH = _CROSSOVERS[-1] + 1


def double_track_map(
    height: int, width: int, spacing: int, crossover_share: float, rng: np.random.RandomState
) -> StationMap:
    least = spacing + 2 * _MARGIN + 2
    if min(height, width) < least:
        raise ScenarioError(
            f"a {width}x{height} map is too small for a station_spacing of {spacing}; each side needs {least} cells"
        )
    rows, columns = _positions(height, spacing, rng), _positions(width, spacing, rng)
    grid, stations = np.zeros((height, width), np.uint16), []
    sides: dict[Cell, list[int]] = defaultdict(list)
    for corner, heading, length in _links(rows, columns, rng):
        sides[corner].append(heading)
        sides[_moved(corner, heading, length)].append(turn_around(heading))
        stations.append(_lay_link(grid, corner, heading, length, crossover_share, rng))
    for corner, its_sides in sides.items():
        for in_side, out_side in itertools.permutations(its_sides, 2):
            _lay_junction_route(grid, corner, turn_around(in_side), out_side)
    return StationMap(grid, [(row, column) for row, column in np.argwhere(grid == DIAMOND).tolist()], stations)


def _positions(size: int, spacing: int, rng: np.random.RandomState) -> list[int]:
    """The rows or columns of the junctions, a little uneven."""
    span = size - 2 * _MARGIN - 2
    gaps = span // spacing
    play = min((span // gaps - MIN_STATION_SPACING) // 2, spacing // 4)
    inner = [_MARGIN + span * gap // gaps + int(rng.randint(-play, play + 1)) for gap in range(1, gaps)]
    return [_MARGIN, *inner, _MARGIN + span]


def _links(rows: list[int], columns: list[int], rng: np.random.RandomState) -> list[tuple[Cell, int, int]]:
    """The first junction, heading and length of each link. No junction gets four, so all can have flyovers."""
    links = [((row, left), EAST, right - left) for row in rows for left, right in itertools.pairwise(columns)]
    for column in columns:
        laid = False
        for top, bottom in itertools.pairwise(rows):
            laid = column in (columns[0], columns[-1]) or (not laid and rng.rand() < _LINK_CHANCE)
            links += [((top, column), SOUTH, bottom - top)] * laid
    return links


def _lay_link(
    grid: np.ndarray, corner: Cell, heading: int, length: int, crossover_share: float, rng: np.random.RandomState
) -> list[Cell]:
    """Lay double track to the next junction, with a station. Returns its platforms."""
    across = SOUTH if heading == EAST else EAST

    def lay(*turning_points: tuple[int, int]) -> None:
        _lay(grid, [_moved(_moved(corner, heading, along), across, track) for along, track in turning_points])

    clear = _JUNCTION_REACH + _STATION_REACH
    middle = int(rng.randint(clear + 1, length - clear + 1))
    for track, loop in ((0, -1), (1, 2)):
        lay((_JUNCTION_REACH, track), (length + 1 - _JUNCTION_REACH, track))
        first, last = middle - _LOOP_REACH, middle + _LOOP_REACH
        lay((first - 1, track), (first, track), (first, loop), (last, loop), (last, track), (last + 1, track))
    for end in (-1, 1):
        if rng.rand() < crossover_share:
            for track, distance in enumerate(_CROSSOVERS):
                at = middle + end * distance
                lay((at - 1, track), (at, track), (at, 1 - track), (at + 1, 1 - track))
    return [_moved(_moved(corner, heading, middle), across, track) for track in range(-1, 3)]


def _lay_junction_route(grid: np.ndarray, corner: Cell, heading: int, out_heading: int) -> None:
    """Lay one way through the junction whose middle square of four cells has `corner` at its top left."""
    first = _moved(_square_entry(corner, heading), heading, -_JUNCTION_REACH)
    last = _moved(_square_entry(corner, out_heading), out_heading, _JUNCTION_REACH + 1)
    if out_heading == heading:
        _lay(grid, [first, last])
    elif out_heading == (heading + 1) % 4:
        # A right turn cuts the corner, so that the tracks in the square only cross, on bridges.
        leaves = _moved(first, heading, 1)
        _lay(grid, [first, leaves, _moved(leaves, out_heading, 1), _moved(last, out_heading, -1), last])
    else:
        _lay(grid, [first, _moved(first, heading, _JUNCTION_REACH + 1), last])


def _square_entry(corner: Cell, heading: int) -> Cell:
    """The cell of a junction's middle square that a train on the right-hand track comes to first."""
    row, column = ((1, 1), (1, 0), (0, 0), (0, 1))[heading]
    return corner[0] + row, corner[1] + column


def _moved(cell: Cell, heading: int, cells: int) -> Cell:
    return cell[0] + int(ROW_STEP[heading]) * cells, cell[1] + int(COLUMN_STEP[heading]) * cells


def _lay(grid: np.ndarray, turning_points: list[Cell]) -> None:
    """Add track that runs straight from each point to the next. The first and last cell get none."""
    cell, previous = turning_points[0], None
    for point in turning_points[1:]:
        distance = abs(point[0] - cell[0]) + abs(point[1] - cell[1])
        heading = next(heading for heading in range(4) if _moved(cell, heading, distance) == point)
        for _ in range(distance):
            if previous is not None:
                grid[cell] |= cell_code((turn_around(previous), heading))
            cell, previous = _moved(cell, heading, 1), heading
