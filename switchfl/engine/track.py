"""Turns a grid into nodes, lines and switches."""

import numpy as np

from ..compiled import kernel
from ..scenario.cells import COLUMN_STEP, DEAD_ENDS, JUNCTIONS, ROW_STEP, STANDARD_CELLS, cell_links, turn_around
from ..scenario.switches import SWITCH_TYPES
from .state import LINE, NODE, SWITCH, Track, TrainAction

_CODES = np.array(sorted(STANDARD_CELLS))
_TURNS = {TrainAction.LEFT: -1, TrainAction.FORWARD: 0, TrainAction.RIGHT: 1}


def _node_pattern(code: int, heading: int) -> np.ndarray:
    """A node of this kind of cell, with headings (-1 for none) standing in for the nodes ahead."""
    links, in_side = cell_links(code), turn_around(heading)
    exits = [out_side for side, out_side in links if side == in_side]
    pattern = np.zeros((), NODE)
    pattern["heading"], pattern["exits"], pattern["ahead"] = heading, len(exits), [*exits, -1, -1][:2]
    pattern["junction"], pattern["dead_end"] = code in JUNCTIONS, code in DEAD_ENDS
    pattern["port"] = len({side for side, _ in links if side < in_side})
    pattern["first_action"] = sum(side < in_side for side, _ in links)
    pattern["steer"] = TrainAction.FORWARD
    # With one exit Flatland takes it on any action. With two, a missing turn means straight on,
    # and a symmetric switch has no straight on.
    pattern["exit_taken"] = 0 if len(exits) == 1 else exits.index(heading) if heading in exits else -1
    for action, turn in _TURNS.items():
        if len(exits) == 2 and (out_side := (heading + turn) % 4) in exits:
            exit = exits.index(out_side)
            pattern["exit_taken"][action], pattern["steer"][exit] = exit, action
    return pattern


_PATTERNS = np.array([[_node_pattern(code, heading) for heading in range(4)] for code in _CODES.tolist()], NODE)
_PORT_SIDES = np.array([[*sorted({a for a, _ in cell_links(code)}), -1, -1, -1, -1][:4] for code in _CODES.tolist()])


class NodeIndex:
    """Finds nodes by row, column and heading, with -1 where there is none."""

    def __init__(self, grid: np.ndarray) -> None:
        self._width = grid.shape[1]
        self.cells = np.flatnonzero(grid)
        self.kinds = np.searchsorted(_CODES, grid.ravel()[self.cells])
        self.node_cell, self.node_heading = np.nonzero(_PATTERNS["exits"][self.kinds])
        self._keys = np.append(self.cells[self.node_cell] * 4 + self.node_heading, np.iinfo(np.int64).max)

    def find(self, rows: np.ndarray, columns: np.ndarray, headings: np.ndarray) -> np.ndarray:
        keys = (rows * self._width + columns) * 4 + headings
        nodes = np.searchsorted(self._keys, keys)
        return np.where(
            (self._keys[nodes] == keys) & (headings >= 0) & (columns >= 0) & (columns < self._width), nodes, -1
        )

    def beyond(self, rows: np.ndarray, columns: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """The nodes reached by leaving these cells by these sides."""
        return self.find(rows + ROW_STEP[sides], columns + COLUMN_STEP[sides], sides)


def build_track(grid: np.ndarray, level_free: tuple[tuple[int, int], ...], index: NodeIndex) -> Track:
    height, width = grid.shape
    cell_rows, cell_columns = np.divmod(index.cells, width)
    two_levels = np.isin(index.cells, [row * width + column for row, column in level_free])
    is_switch = np.isin(_CODES, list(SWITCH_TYPES))[index.kinds] & ~two_levels
    cell, heading = index.node_cell, index.node_heading
    rows, columns = cell_rows[cell], cell_columns[cell]

    nodes = np.zeros(len(cell) + 1, NODE)
    nodes["exit_taken"] = nodes["ahead"] = nodes["switch"] = nodes["next_switch"] = -1
    real = nodes[:-1]
    real[:] = _PATTERNS[index.kinds[cell], heading]
    real["row"], real["column"] = rows, columns
    real["ahead"] = index.beyond(rows[:, None], columns[:, None], real["ahead"])
    real["exit_taken"][np.take_along_axis(real["ahead"], real["exit_taken"], axis=1) < 0] = -1
    real["switch"] = np.where(is_switch, np.cumsum(is_switch) - 1, -1)[cell]
    upper_level = len(index.cells) + np.cumsum(two_levels) - 1
    real["resource"] = np.where(two_levels[cell] & (heading % 2 == 1), upper_level[cell], cell)
    nodes["resource"][-1] = spare_resource = len(index.cells) + len(level_free)

    lines = np.zeros(len(nodes), LINE)
    facing = np.append(index.beyond(rows, columns, (heading + 2) % 4), -1)
    lines = lines[: _trace_lines(nodes, facing, lines)].copy()
    ahead = nodes[nodes["ahead"]]
    nodes["resource_ahead"], nodes["plain_ahead"] = ahead["resource"], np.where(ahead["switch"] < 0, -1, 0)
    nodes["opposing"] = lines["reverse"][ahead["line"]]
    last = nodes[lines["last"]]
    lines["onward"] = -1
    lines["onward"][:, :2] = np.where(
        last["junction"][:, None] & (last["ahead"] >= 0), nodes["line"][last["ahead"]], -1
    )

    switches = np.zeros(int(is_switch.sum()), SWITCH)
    switches["row"], switches["column"] = cell_rows[is_switch], cell_columns[is_switch]
    sides = _PORT_SIDES[index.kinds[is_switch]]
    switches["ports"] = (sides >= 0).sum(axis=1)
    switches["behind"] = index.beyond(cell_rows[is_switch, None], cell_columns[is_switch, None], sides)
    switches["opposing"] = lines["reverse"][nodes["line"][switches["behind"]]]
    switches["junction"] = np.isin(_CODES, list(JUNCTIONS))[index.kinds[is_switch]]
    return Track(
        nodes=nodes, lines=lines, switches=switches, resource_count=spare_resource + 1, height=height, width=width
    )


@kernel
def _trace_lines(nodes: np.ndarray, facing: np.ndarray, lines: np.ndarray) -> int:
    """Fill `lines` and count them. `facing` is the node that crosses each node's entry the other way."""
    nowhere, count = len(nodes) - 1, 0
    for node in range(len(nodes)):
        nodes[node].line = -1
    # What has no line after the first pass lies on a loop with no junction.
    for circular in (False, True):
        for node in range(nowhere):
            begins_line = facing[node] < 0 or nodes[facing[node]].junction
            if nodes[node].line < 0 and (circular or begins_line):
                lines[count].first, lines[count].circular = node, circular
                _trace_line(nodes, lines[count], count)
                count += 1
    nodes[nowhere].line = count
    lines[count].first = lines[count].last = nowhere
    for line in range(count + 1):
        lines[line].reverse = nodes[facing[lines[line].last]].line
    return count + 1


@kernel
def _trace_line(nodes: np.ndarray, line: np.record, number: int) -> None:
    node = line.first
    while node >= 0 and nodes[node].line < 0:
        nodes[node].line, nodes[node].next_switch, line.last = number, -1, node
        line.length += 1
        node = -1 if nodes[node].junction else nodes[node].ahead[0]
    node = behind = line.first
    for _ in range(line.length * (2 if line.circular else 1)):
        if nodes[node].switch >= 0:
            while behind != node:
                nodes[behind].next_switch = node
                behind = nodes[behind].ahead[0]
            nodes[node].next_switch = node
            behind = nodes[node].ahead[0]
        node = nodes[node].ahead[0]
