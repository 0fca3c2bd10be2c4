"""Loads the next worlds into the cache while the present one is stepped. It changes no result.

A thousand worlds do not fit in the cache, and each address depends on memory that is missing too. So a
world passes through four stages, each reading only what the one before has fetched.
"""

import numpy as np

from .compiled import Shelf, inlined, prefetch
from .engine.state import Episode

STAGES = 4
_CACHE_LINE = 64
_HEADER_BYTES = 768
_TRAINS_TO_A_CHOICE = 3  # the next choice is seldom further down the list


@inlined
def fetch_ahead(episodes: Shelf[Episode], addresses: np.ndarray, open_observations: np.ndarray, number: int) -> None:
    for offset in range(0, _HEADER_BYTES, _CACHE_LINE):
        prefetch(addresses[number + 4] + offset)
    _fetch_lists(episodes[number + 3])
    _fetch_trains(episodes[number + 2], open_observations[number + 2])
    _fetch_track(episodes[number + 1])


@inlined
def _fetch_row(rows: np.ndarray, index: int) -> None:
    start, size = int(np.int64(rows.ctypes.data)) + index * rows.strides[0], rows.strides[0]
    prefetch(start)
    if size > _CACHE_LINE // 2:
        prefetch(start + size - 1)
    if size > _CACHE_LINE:
        prefetch(start + size // 2)


@inlined
def _fetch_lists(episode: Episode) -> None:
    _fetch_row(episode.world.awake, episode.cursor)
    _fetch_row(episode.world.awake, 0)
    _fetch_row(episode.granted, 0)
    _fetch_row(episode.movers, 0)
    _fetch_row(episode.delay_terms, episode.world.train)


@inlined
def _trains_needed(episode: Episode) -> int:
    """Near the end of the list a tick is due, which looks at every awake train."""
    awake = episode.world.awake_count
    return _TRAINS_TO_A_CHOICE + 1 if awake - episode.cursor > _TRAINS_TO_A_CHOICE else awake


@inlined
def _handle(episode: Episode, steps_on: int) -> int:
    index, awake = episode.cursor - 1 + steps_on, episode.world.awake_count
    return episode.world.awake[index if index < awake else index - awake]


@inlined
def _fetch_trains(episode: Episode, open_observations: np.ndarray) -> None:
    for steps_on in range(_trains_needed(episode)):
        handle = _handle(episode, steps_on)
        _fetch_row(episode.world.trains, handle)
        if steps_on <= _TRAINS_TO_A_CHOICE:
            _fetch_row(episode.open_transitions, handle)
            _fetch_row(open_observations, handle)


@inlined
def _fetch_track(episode: Episode) -> None:
    world = episode.world
    nodes = world.track.nodes
    for steps_on in range(_trains_needed(episode)):
        train = world.trains[_handle(episode, steps_on)]
        ahead = nodes[nodes[train.node].ahead[train.exit]]
        _fetch_row(world.resources, ahead.resource)
        if ahead.switch >= 0:
            switch = world.track.switches[ahead.switch]
            for port in range(switch.ports * (steps_on <= 2)):
                _fetch_row(world.reservations, world.track.lines[nodes[switch.behind[port]].line].reverse)
