"""Intermediate stops: serving them, and what Flatland charges for them."""

import numpy as np

from ..compiled import inlined, kernel
from .state import Episode, TrainState, World
from .timing import route_table_after, stop_after


@inlined
def note_platforms(episode: Episode, train: np.record) -> None:
    """After a tick: record the train's visits to platforms, and hold it if it has reached its next stop."""
    world, train.near_platform = episode.world, False
    for number in range(train.first_platform, train.end_platform):
        platform = episode.platforms[number]
        if train.node >= 0 and platform.node == train.node:
            _stand_at(world, train, platform)
            train.near_platform = True
        elif platform.entered >= 0:
            stop, score = world.timetable.stops[platform.stop], world.timetable.score[0]
            early = score.intermediate_early_departure_penalty_factor * max(stop.earliest_departure - world.tick, 0)
            platform.best_visit = min(platform.best_visit, _lateness(world, platform) + early)
            platform.entered = -1
    if train.state == TrainState.STOPPED:
        train.must_stop = False
    train.near_platform |= train.must_stop


@kernel
def _stand_at(world: World, train: np.record, platform: np.record) -> None:
    if platform.entered < 0:
        platform.entered = world.tick
    if train.state == TrainState.STOPPED:
        platform.stopped = True
    next_stop = stop_after(world, train, train.stop, train.node)
    while train.stop != next_stop:
        served = world.timetable.stops[train.stop]
        train.dwell_until = max(train.dwell_until, served.earliest_departure - 1)
        train.stop, train.must_stop = served.following, True
    train.route_table = route_table_after(world, train, next_stop)


@kernel
def _lateness(world: World, platform: np.record) -> float:
    ticks = max(platform.entered - world.timetable.stops[platform.stop].latest_arrival, 0)
    return world.timetable.score[0].intermediate_late_arrival_penalty_factor * ticks


@kernel
def stop_penalties(episode: Episode, train: np.record) -> float:
    """Flatland charges for each stop's best visit, among the platforms where the train ever stood."""
    total, best = 0.0, np.inf
    for number in range(train.first_platform, train.end_platform):
        platform = episode.platforms[number]
        if platform.stopped:
            best = min(best, platform.best_visit)
            if platform.entered >= 0:
                best = min(best, _lateness(episode.world, platform))
        if number + 1 == train.end_platform or episode.platforms[number + 1].stop != platform.stop:
            total += episode.world.timetable.score[0].intermediate_not_served_penalty if best == np.inf else best
            best = np.inf
    return total
