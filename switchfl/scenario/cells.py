"""Flatland's cell codes: 16 bits, four exit flags for each of four headings."""

import numpy as np

NORTH, EAST, SOUTH, WEST = range(4)
SIDE_NAMES = ("north", "east", "south", "west")
ROW_STEP = np.array([-1, 0, 1, 0])
COLUMN_STEP = np.array([0, 1, 0, -1])


def turn_around(heading: int) -> int:
    return (heading + 2) % 4


def cell_code(*links: tuple[int, int]) -> int:
    """The cell that joins each given pair of sides, both ways. A side joined to itself is a dead end."""
    code = 0
    for one, other in links:
        for in_side, out_side in ((one, other), (other, one)):
            code |= 1 << (15 - 4 * turn_around(in_side) - out_side)
    return code


def cell_links(code: int) -> list[tuple[int, int]]:
    """Every (in side, out side) of a cell, ordered by in side and then out side."""
    return [(a, b) for a in range(4) for b in range(4) if code >> (15 - 4 * turn_around(a) - b) & 1]


def _rotations(*links: tuple[int, int]) -> frozenset[int]:
    return frozenset(cell_code(*(((a + turn) % 4, (b + turn) % 4) for a, b in links)) for turn in range(4))


_STRAIGHT, _ACROSS, _LEFT, _RIGHT = (SOUTH, NORTH), (EAST, WEST), (SOUTH, WEST), (SOUTH, EAST)

DEAD_ENDS = _rotations((SOUTH, SOUTH))
PLAIN_TRACK = _rotations(_STRAIGHT) | _rotations(_LEFT) | DEAD_ENDS
THREE_WAY_SWITCHES = _rotations(_STRAIGHT, _LEFT) | _rotations(_STRAIGHT, _RIGHT) | _rotations(_LEFT, _RIGHT)
DIAMOND = cell_code(_STRAIGHT, _ACROSS)
SINGLE_SLIPS = _rotations(_STRAIGHT, _ACROSS, _LEFT)
DOUBLE_SLIPS = _rotations(_STRAIGHT, _ACROSS, _LEFT, (NORTH, EAST))
JUNCTIONS = THREE_WAY_SWITCHES | SINGLE_SLIPS | DOUBLE_SLIPS
STANDARD_CELLS = PLAIN_TRACK | JUNCTIONS | {0, DIAMOND}
