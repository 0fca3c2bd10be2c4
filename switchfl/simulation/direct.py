"""Trains that are driven by Flatland actions, with no signalling."""

import numpy as np

from ..compiled import kernel
from ..engine.state import World
from ..engine.trains import aim


@kernel
def obey(world: World, actions: np.ndarray) -> None:
    """Give the trains their Flatland actions for the next tick."""
    nodes = world.track.nodes
    for handle in range(world.train_count):
        train = world.trains[handle]
        train.action = actions[handle]
        if train.node >= 0:
            exit = nodes[train.node].exit_taken[train.action]
            aim(train, nodes, max(exit, 0))
            if exit < 0:
                train.next_node = -1


def jammed_trains(world: World) -> dict[int, tuple[int, ...]]:
    """The trains that no actions can ever take out of their cells, each with the trains in its way.

    The engine's detection does not fit here, as it counts on reservations and on exits that were chosen at the signal.
    """
    from scipy.sparse import coo_array, csgraph

    trains = world.trains[: world.train_count]
    on_map = np.flatnonzero(trains["node"] >= 0)
    nodes = world.track.nodes[trains["node"][on_map]]
    rows, exits = np.nonzero(nodes["ahead"] >= 0)
    waiting, blockers = on_map[rows], world.resources["occupant"][nodes["resource_ahead"][rows, exits]]
    # One more vertex stands for a way out: a free cell, an arrival, or a ring of trains that can turn as a whole.
    way_out = len(trains)
    blockers = np.where((blockers < 0) | trains["on_target"][waiting], way_out, blockers)
    waits = coo_array((np.ones(len(waiting)), (waiting, blockers)), shape=(way_out + 1,) * 2)
    groups = csgraph.connected_components(waits, connection="strong")[1]
    # Two trains cannot swap, so a group turns only if its pairs of neighbours close a loop.
    pairs = np.unique(np.sort([waiting, blockers], axis=0)[:, groups[waiting] == groups[blockers]], axis=1)
    sizes = np.bincount(groups)
    in_rings = np.flatnonzero((np.bincount(groups[pairs[0]], minlength=len(sizes)) >= sizes)[groups])
    is_jammed = np.isinf(csgraph.dijkstra(waits.T, indices=[way_out, *in_rings], min_only=True))
    jammed: dict[int, set[int]] = {handle: set() for handle in on_map[is_jammed[on_map]].tolist()}
    for handle, blocker in zip(waiting.tolist(), blockers.tolist(), strict=True):
        if handle in jammed:
            jammed[handle].add(blocker)
    return {handle: tuple(sorted(others)) for handle, others in jammed.items()}
