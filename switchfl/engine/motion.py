"""Flatland's motion check: which of the trains that want to move may do so."""

import numpy as np

from ..compiled import inlined, kernel


@inlined
def resolve_conflicts(trains: np.ndarray, resources: np.ndarray, movers: np.ndarray, count: int) -> None:
    """Clear `wanted_resource` for each of the first `count` movers, in handle order, that must stay.

    The lowest handle wins a contested resource, a swap stops both trains, and a train that stays
    stops those behind it. Chains and rings move.
    """
    for index in range(count):
        train = trains[movers[index]]
        if train.wanted_resource >= 0 and resources[train.wanted_resource].claimant < 0:
            resources[train.wanted_resource].claimant = movers[index]
    for index in range(count):
        handle = movers[index]
        train = trains[handle]
        if train.wanted_resource < 0:
            continue
        wanted = resources[train.wanted_resource]
        if wanted.claimant != handle or (wanted.occupant >= 0 and _stays_or_swaps(trains[wanted.occupant], train)):
            _halt_queue(trains, resources, handle)
    for index in range(count):
        train = trains[movers[index]]
        if train.wanted_resource >= 0:
            resources[train.wanted_resource].claimant = -1


@kernel
def _stays_or_swaps(occupant: np.record, train: np.record) -> bool:
    return occupant.wanted_resource < 0 or occupant.wanted_resource == train.resource


@kernel
def _halt_queue(trains: np.ndarray, resources: np.ndarray, handle: int) -> None:
    while handle >= 0:
        train = trains[handle]
        if resources[train.wanted_resource].claimant == handle:
            resources[train.wanted_resource].claimant = -1
        train.wanted_resource = -1
        handle = resources[train.resource].claimant if train.resource >= 0 else -1
