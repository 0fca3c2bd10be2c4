"""A summary of a whole world, of one size on any map, for centralised critics."""

import numpy as np

from ..compiled import BundleList, inlined, kernel
from ..engine.state import Episode, TrainState, World

SUMMARY = ("time_gone", "arrived", "not_yet_due", "due", "moving", "standing", "broken", "stuck", "trains_per_cell")
"""All but the first and the last are shares of the trains."""
_TIME_GONE, _ARRIVED, _NOT_YET_DUE, _DUE, _MOVING, _STANDING, _BROKEN, _STUCK, _TRAINS_PER_CELL = range(len(SUMMARY))


@inlined
def _condition(world: World, train: np.record) -> int:
    if train.state == TrainState.DONE:
        return _ARRIVED
    if train.stuck:
        return _STUCK
    if train.node < 0:
        return _DUE if train.earliest_departure <= world.tick else _NOT_YET_DUE
    if train.state == TrainState.MALFUNCTION:
        return _BROKEN
    return _MOVING if train.state == TrainState.MOVING else _STANDING


@kernel
def summarise_world(world: World, out: np.ndarray) -> None:
    out[:] = 0
    for handle in range(world.train_count):
        out[_condition(world, world.trains[handle])] += 1
    for column in range(len(SUMMARY)):
        out[column] /= world.train_count
    out[_TIME_GONE] = world.tick / world.timetable.horizon
    out[_TRAINS_PER_CELL] = world.train_count / world.track.resource_count


@kernel
def summarise(episodes: BundleList[Episode], out: np.ndarray) -> None:
    """Fill a row of `out` for each world."""
    for number in range(len(episodes)):
        summarise_world(episodes[number].world, out[number])
