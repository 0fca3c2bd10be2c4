"""Flatland's motion check: which of the trains that want to move may do so.

The lowest handle wins a contested resource, a swap stops both trains, and a train that stays stops
those behind it. Chains and rings move.
"""

import numpy as np

from ..compiled import choose, inlined


@inlined
def claim(resource: np.record, handle: int) -> bool:
    """Trains claim their `wanted_resource` in handle order. True means that another has or wants it too."""
    first = resource.claimant < 0
    resource.claimant = choose(first, handle, resource.claimant)
    return (not first) | (resource.occupant >= 0)


@inlined
def resolve_conflicts(trains: np.ndarray, resources: np.ndarray, contesting: np.ndarray, count: int) -> None:
    """Clear the wish and the claim of each train that must stay, given the `count` whose claim met another."""
    for index in range(count):
        handle = contesting[index]
        train = trains[handle]
        if train.wanted_resource < 0:
            continue
        wanted = resources[train.wanted_resource]
        if wanted.claimant != handle or stays_or_swaps(trains[wanted.occupant], train):
            halt_queue(trains, resources, handle)


@inlined
def stays_or_swaps(occupant: np.record, train: np.record) -> bool:
    return occupant.wanted_resource < 0 or occupant.wanted_resource == train.resource


@inlined
def halt_queue(trains: np.ndarray, resources: np.ndarray, handle: int) -> None:
    while handle >= 0:
        train = trains[handle]
        if resources[train.wanted_resource].claimant == handle:
            resources[train.wanted_resource].claimant = -1
        train.wanted_resource = -1
        handle = resources[train.resource].claimant if train.resource >= 0 else -1
