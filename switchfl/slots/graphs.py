"""Where each slot is, and which others are its neighbours. `positions` and `neighbours` are by world and slot."""

import numpy as np

from ..compiled import BundleList, inlined, kernel
from ..engine.state import UNREACHABLE, Episode, TrainState, World
from ..engine.timing import moves_by_exit, moves_left, position

REACH = 40
"""How many cells of a train's shortest route count for conflicts."""


@kernel
def train_graph(episodes: BundleList[Episode], positions: np.ndarray, neighbours: np.ndarray) -> None:
    """Trains are neighbours if their routes share a cell. Those that both get there soonest come first."""
    for number in range(len(episodes)):
        world = episodes[number].world
        routes = np.full((world.train_count, REACH), -1)
        for handle in range(world.train_count):
            train = world.trains[handle]
            if train.state != TrainState.DONE:
                node = world.track.nodes[position(train)]
                _place(world, node.row, node.column, positions[number, handle])
                if train.state != TrainState.WAITING:
                    _trace(world, train, routes[handle])
        _list_conflicts(routes, world.track.resource_count, neighbours[number])


@inlined
def _place(world: World, row: int, column: int, out: np.ndarray) -> None:
    out[0], out[1] = row / world.track.height, column / world.track.width


@inlined
def _trace(world: World, train: np.record, route: np.ndarray) -> None:
    nodes, node = world.track.nodes, int(position(train))
    for moves in range(len(route)):
        route[moves] = nodes[node].resource
        if not 0 < moves_left(world, train, node) < UNREACHABLE:
            return
        exit = int(moves_by_exit(world, train, node, 1) < moves_by_exit(world, train, node, 0))
        node = train.next_node if moves == 0 and train.node >= 0 else nodes[node].ahead[exit]
        if node < 0:
            return


@kernel
def _list_conflicts(routes: np.ndarray, resources: int, neighbours: np.ndarray) -> None:
    cells = routes.ravel()
    last_visit, visit_before = np.full(resources, -1), np.full(len(cells), -1)
    for visit, cell in enumerate(cells):
        if cell >= 0:
            visit_before[visit], last_visit[cell] = last_visit[cell], visit
    meeting = np.empty(len(routes), np.int64)
    for handle in range(len(routes)):
        meeting[:] = REACH
        for moves, cell in enumerate(routes[handle]):
            visit = last_visit[cell] if cell >= 0 else -1
            while visit >= 0:
                meeting[visit // REACH] = min(meeting[visit // REACH], max(moves, visit % REACH))
                visit = visit_before[visit]
        meeting[handle] = REACH
        for place in range(neighbours.shape[1]):
            soonest = meeting.argmin()
            if meeting[soonest] == REACH:
                break
            neighbours[handle, place], meeting[soonest] = soonest, REACH


@kernel
def switch_graph(episodes: BundleList[Episode], positions: np.ndarray, neighbours: np.ndarray) -> None:
    """A switch's neighbours are the next switches behind its ports."""
    for number in range(len(episodes)):
        world = episodes[number].world
        nodes = world.track.nodes
        for slot in range(len(world.track.switches)):
            switch = world.track.switches[slot]
            _place(world, switch.row, switch.column, positions[number, slot])
            for port in range(min(switch.ports, neighbours.shape[2])):
                neighbours[number, slot, port] = nodes[nodes[switch.behind[port]].next_switch].switch
