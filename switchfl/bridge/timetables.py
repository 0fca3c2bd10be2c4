"""Flatland's timetable generator, spared its own search for shortest paths."""

from collections.abc import Iterable
from fractions import Fraction
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..engine.state import UNREACHABLE
from . import flatland_compat as flatland


def draw_timetable(
    grid: np.ndarray,
    speeds: Iterable[Fraction],
    moves_to_target: Iterable[int],
    hints: dict[str, Any] | None,
    rng: np.random.RandomState,
) -> flatland.Timetable:
    """What the stock generator draws for trains with no stops."""
    # It searches the map anew for agents with waypoints. For agents without, it asks for shortest
    # paths and uses only their lengths, in cells with both ends, or 0 if there is no path.
    agents = [
        SimpleNamespace(handle=handle, waypoints=(), speed_counter=SimpleNamespace(speed=speed))
        for handle, speed in enumerate(speeds)
    ]
    paths = {handle: range(moves + 1 if moves < UNREACHABLE else 0) for handle, moves in enumerate(moves_to_target)}
    height, width = grid.shape
    distances = SimpleNamespace(rail=SimpleNamespace(height=height, width=width), get_shortest_paths=lambda: paths)
    return flatland.timetable_generator(agents, distances, hints, rng)
