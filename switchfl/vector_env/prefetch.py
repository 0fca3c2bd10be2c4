"""Loads the next worlds into the cache while the present one is stepped. It changes no result.

A thousand worlds do not fit in the cache, and each address depends on memory that is missing too. So a
world passes through five stages, each reading only what those before have fetched.
"""

import numpy as np

from ..compiled import BundleList, inlined, prefetch, prefetch_fields
from ..engine.state import Episode
from ..observer import MOST_PORTS

REACH = 10  # in worlds
FEWEST_TRAINS = 5000
"""In all worlds together. Fewer stay near enough in the cache, and fetching them only costs time."""
_REQUESTS_TO_A_CHOICE = 2  # the next choice is seldom further down the list


@inlined
def fetch_ahead(episodes: BundleList[Episode], number: int) -> None:
    prefetch_fields(episodes[number + REACH])
    prefetch_fields(episodes[number + 8].world)
    _fetch_lists(episodes[number + 6])
    _fetch_trains(episodes[number + 4])
    _fetch_track(episodes[number + 2])


@inlined
def _fetch_lists(episode: Episode) -> None:
    world = episode.world
    prefetch(episode.mask, 0)
    prefetch(episode.requests, episode.cursor)
    prefetch(episode.open_transitions, world.train)
    prefetch(world.trains, world.train)
    prefetch(world.track.nodes, world.entry)
    prefetch(world.awake, 0)


@inlined
def _request(episode: Episode, later: int) -> np.record:
    """One of the next requests, or the last one if there are not that many."""
    return episode.requests[max(min(episode.cursor + later, episode.request_count - 1), 0)]


@inlined
def _trains_to_step(episode: Episode) -> int:
    """After the last request comes a tick, which looks at every awake train."""
    return episode.world.awake_count * (episode.cursor + _REQUESTS_TO_A_CHOICE >= episode.request_count)


@inlined
def _fetch_trains(episode: Episode) -> None:
    world = episode.world
    for later in range(_REQUESTS_TO_A_CHOICE):
        request = _request(episode, later)
        prefetch(world.trains, request.train)
        prefetch(world.track.nodes, request.entry)
    for index in range(_trains_to_step(episode)):
        prefetch(world.trains, world.awake[index])


@inlined
def _fetch_track(episode: Episode) -> None:
    world = episode.world
    nodes, distances = world.track.nodes, world.timetable.distances
    prefetch(world.resources, nodes[world.entry].resource)
    for exit in range(2):
        prefetch(world.reservations, nodes[max(nodes[world.entry].ahead[exit], 0)].line)
    for later in range(_REQUESTS_TO_A_CHOICE):
        request = _request(episode, later)
        node = nodes[max(request.entry, 0)]
        prefetch(world.resources, node.resource)
        prefetch(world.track.switches, node.switch)
        prefetch(distances[world.trains[request.train].route_table], request.entry)
        for exit in range(2):
            prefetch(world.reservations, node.opposing[exit])
    for index in range(_trains_to_step(episode)):
        train = world.trains[world.awake[index]]
        prefetch(world.resources, train.resource)
        prefetch(world.resources, train.next_resource)
        prefetch(world.reservations, train.line)
        prefetch(nodes, train.next_node)
        prefetch(distances[train.route_table], train.next_node)


@inlined
def fetch_for_report(episode: Episode, open_observations: np.ndarray) -> None:
    """For a world that has reached its next decision."""
    world = episode.world
    train = max(world.train, 0)
    prefetch_fields(episode.observer)
    prefetch(episode.closed_transitions, 0)
    prefetch(episode.open_transitions, train)
    prefetch(open_observations, train)
    prefetch(open_observations[train], open_observations.shape[1] - 1)
    prefetch(episode.observation, len(episode.observation) - 1)
    for port in range(MOST_PORTS):
        prefetch(world.reservations, world.track.switches[max(world.switch, 0)].opposing[port])
