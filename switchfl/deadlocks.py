"""Who waits for whom in a deadlock. The engine decides which trains are stuck; this names the culprits."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .compiled import kernel
from .engine.deadlock import lasting_closure
from .engine.signalling import oncoming_on_line, oncoming_train
from .engine.state import MaskReason, World
from .simulation import Simulation


class StuckTrain(NamedTuple):
    """From `tick` on, the train could never move on. It waits for nobody if its track leads nowhere."""

    tick: int
    waits_for: tuple[int, ...]


class Deadlock(NamedTuple):
    """`trains` have waited for each other since `tick`. The `queue` got stuck behind them, then or later."""

    tick: int
    trains: tuple[int, ...]
    queue: tuple[int, ...]


def waits_for(simulation: Simulation) -> dict[int, tuple[int, ...]]:
    """For each deadlocked train, the deadlocked trains in its way. For an env, pass `env.simulation`."""
    with simulation.stuck_trains_marked() as stuck:
        return {handle: blockers_of(simulation.world, handle) for handle in np.flatnonzero(stuck).tolist()}


def blockers_of(world: World, handle: int) -> tuple[int, ...]:
    """The marked trains in the way of a marked train on the map."""
    return tuple(sorted({_stuck_blocker(world, handle, exit) for exit in range(2)} - {-1}))


@kernel
def _stuck_blocker(world: World, handle: int, exit: int) -> int:
    train = world.trains[handle]
    return closing_train(world, train, exit, lasting_closure(world, train, exit).value, True)


@kernel
def closing_train(world: World, train: np.record, exit: int, closure: int, stuck_only: bool) -> int:
    """The train behind a `MaskReason` that the engine found at an exit of this one's next decision, or -1."""
    if closure == MaskReason.SWITCH_TAKEN or closure == MaskReason.START_TAKEN:
        resource = world.resources[train.next_resource]
        return resource.occupant if resource.occupant >= 0 else resource.entering
    if closure != MaskReason.ONCOMING_TRAIN:
        return -1
    node = world.track.nodes[train.next_node]
    return oncoming_train(world, node.ahead[exit] if node.junction else train.next_node, stuck_only, -1)


@kernel
def train_ahead(world: World, train: np.record) -> int:
    """The train on the cell that this one enters next, or else an oncoming one that keeps it off the map, or -1."""
    if train.next_node < 0:
        return -1
    occupant = world.resources[train.next_resource].occupant
    if occupant < 0 and train.node < 0 and oncoming_on_line(world, train.start, False):
        return oncoming_train(world, train.start, False, -1)
    return occupant


def group_deadlocks(stuck: Mapping[int, StuckTrain]) -> list[Deadlock]:
    """The knots of trains that wait for each other, earliest first. A queue counts for its earliest knot."""
    if not stuck:
        return []
    from scipy.sparse import coo_array, csgraph

    waits = np.array([(handle, other) for handle in stuck for other in (handle, *stuck[handle].waits_for)])
    graph = coo_array((np.ones(len(waits)), waits.T), shape=(max(stuck) + 1,) * 2)
    labels = csgraph.connected_components(graph, connection="strong")[1]
    groups, followers = defaultdict(list), defaultdict(list)
    for handle in sorted(stuck):
        groups[labels[handle]].append(handle)
        for other in stuck[handle].waits_for:
            followers[other].append(handle)
    knots = [group for group in groups.values() if len(group) > 1 or set(stuck[group[0]].waits_for) <= {group[0]}]
    placed, deadlocks = {handle for knot in knots for handle in knot}, []
    for tick, knot in sorted((max(stuck[handle].tick for handle in knot), knot) for knot in knots):
        reached = list(knot)
        for handle in reached:
            reached += [follower for follower in followers[handle] if follower not in placed]
            placed.update(followers[handle])
        deadlocks.append(Deadlock(tick, tuple(knot), tuple(reached[len(knot) :])))
    return deadlocks
