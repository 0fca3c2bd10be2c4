"""Loads the next worlds into the cache while the present one is stepped. It changes no result.

A thousand worlds do not fit in the cache, and each address depends on memory that is missing too. So a
world passes through three stages, each reading only what the one before has fetched.
"""

import numpy as np

from ..compiled import BundleList, inlined, prefetch
from ..engine.state import Episode
from ..observer import MOST_PORTS

STAGES = 3
FEWEST_TRAINS = 10_000
"""In all worlds together. Fewer stay near enough in the cache, and fetching them only costs time."""
_REQUESTS_TO_A_CHOICE = 2  # the next choice is seldom further down the list


@inlined
def fetch_ahead(episodes: BundleList[Episode], open_observations: np.ndarray, number: int) -> None:
    _fetch_lists(episodes[number + STAGES])
    _fetch_trains(episodes[number + 2], open_observations[number + 2])
    _fetch_track(episodes[number + 1])


@inlined
def _fetch_lists(episode: Episode) -> None:
    world = episode.world
    prefetch(episode.requests, episode.cursor)
    prefetch(episode.closed_transitions, 0)
    prefetch(episode.open_transitions, world.train)
    prefetch(world.trains, world.train)
    prefetch(world.track.nodes, world.entry)
    prefetch(world.awake, 0)


@inlined
def _next_requests(episode: Episode) -> range:
    return range(episode.cursor, min(episode.cursor + _REQUESTS_TO_A_CHOICE, episode.request_count))


@inlined
def _trains_to_step(episode: Episode) -> int:
    """After the last request comes a tick, which looks at every awake train."""
    return episode.world.awake_count * (episode.cursor + _REQUESTS_TO_A_CHOICE >= episode.request_count)


@inlined
def _fetch_trains(episode: Episode, open_observations: np.ndarray) -> None:
    world = episode.world
    for index in _next_requests(episode):
        request = episode.requests[index]
        prefetch(world.trains, request.train)
        prefetch(world.track.switches, world.track.nodes[max(request.entry, 0)].switch)
        prefetch(episode.open_transitions, request.train)
        prefetch(open_observations, request.train)
    for index in range(_trains_to_step(episode)):
        prefetch(world.trains, world.awake[index])


@inlined
def _fetch_track(episode: Episode) -> None:
    world = episode.world
    nodes, distances = world.track.nodes, world.timetable.distances
    prefetch(world.resources, nodes[world.entry].resource)
    for exit in range(2):
        prefetch(world.reservations, nodes[max(nodes[world.entry].ahead[exit], 0)].line)
    for index in _next_requests(episode):
        request = episode.requests[index]
        train, node = world.trains[request.train], nodes[max(request.entry, 0)]
        prefetch(world.resources, node.resource)
        prefetch(distances[train.route_table], request.entry)
        for port in range(MOST_PORTS):
            prefetch(world.reservations, world.track.switches[max(node.switch, 0)].opposing[port])
        for exit in range(2):
            prefetch(distances[train.route_table], node.ahead[exit])
    for index in range(_trains_to_step(episode)):
        train = world.trains[world.awake[index]]
        prefetch(world.resources, train.resource)
        prefetch(world.resources, train.next_resource)
        prefetch(world.reservations, train.line)
        prefetch(nodes, train.next_node)
        prefetch(distances[train.route_table], train.next_node)
