"""Where the track lies in the plane. A cell is one unit wide, x is the column and y the row."""

import numpy as np

from ..engine.network import network_of
from ..scenario import Scenario
from ..scenario.cells import COLUMN_STEP, ROW_STEP, cell_links, turn_around

_STEPS = np.stack([COLUMN_STEP, ROW_STEP], axis=1)


class Layout:
    """Each exit of each node is a quadratic curve, from the side that trains enter by to the side they leave by."""

    def __init__(self, scenario: Scenario) -> None:
        self.nodes = nodes = network_of(scenario).track.nodes[:-1]
        kinds, kind_of = np.unique(
            scenario.grid[nodes["row"], nodes["column"]].astype(np.int64) * 4 + nodes["heading"], return_inverse=True
        )
        self.out_sides = np.array([_out_sides(*divmod(kind, 4)) for kind in kinds.tolist()])[kind_of]
        self.centres = np.stack([nodes["column"], nodes["row"]], axis=1) + 0.5
        forward = _STEPS[nodes["heading"]] / 2
        # At a dead end the curve goes out and back, so it must aim beyond the centre to reach it.
        bend = self.centres + forward * nodes["dead_end"][:, None] * 1.5
        self._curves = np.stack(
            np.broadcast_arrays(
                (self.centres - forward)[:, None], bend[:, None], self.centres[:, None] + _STEPS[self.out_sides] / 2
            ),
            axis=2,
        )
        self.corner, self.size = self.centres.min(axis=0) - 0.5, np.ptp(self.centres, axis=0) + 1
        stops = (stop.platforms for train in scenario.trains for stop in train.stops)
        self.platforms = sorted({place[:2] for places in stops for place in places})
        self.targets = sorted({place[:2] for train in scenario.trains for place in train.targets})
        self.ahead = nodes["ahead"].tolist()

    def points(self, nodes: np.ndarray, exits: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """For each node and exit, the points that lie these shares of the way through the cell."""
        weights = np.stack([(1 - shares) ** 2, 2 * shares * (1 - shares), shares**2], axis=1)
        return weights @ self._curves[nodes, exits]

    def rails(self) -> tuple[np.ndarray, np.ndarray]:
        """Nodes and exits that cover every piece of track once."""
        nodes, exits = np.nonzero(self.out_sides >= (self.nodes["heading"][:, None] + 2) % 4)
        return nodes, exits

    def reserved_nodes(self, node: int, exit: int, reserved_to: int) -> list[int]:
        nodes = [self.ahead[node][exit]] if reserved_to >= 0 else []
        while nodes and nodes[-1] != reserved_to:
            nodes.append(self.ahead[nodes[-1]][0])
        return nodes


def _out_sides(code: int, heading: int) -> list[int]:
    return [*(out_side for in_side, out_side in cell_links(code) if in_side == turn_around(heading)), -1][:2]
