"""Where the trains of a recording ran, measured along one train's route. A distance is in cells from its start."""

import math
from collections import defaultdict
from typing import NamedTuple

from ..engine.network import network_of
from ..engine.setup import setup_of
from ..engine.state import UNREACHABLE
from ..recording import Recording, Status

Point = tuple[float, int]
"""A tick and a distance."""


class Visit(NamedTuple):
    node: int
    entered: int
    left: int


class Trace(NamedTuple):
    """One train's unbroken run along the route."""

    train: int
    same_way: bool
    points: list[Point]


def visits_by_train(recording: Recording) -> list[list[Visit]]:
    """The nodes that each train was on, in order. Its target is the last, for no time at all."""
    setup, visits = setup_of(recording.scenario), [list[Visit]() for _ in recording.scenario.trains]
    ahead, last_exit = setup.track.nodes["ahead"], 0
    for train, tick, node, exit, status in recording.sightings[["train", "tick", "node", "exit", "status"]].tolist():
        own = visits[train]
        if status == Status.ARRIVED:
            node = int(ahead[own[-1].node, last_exit] if own else setup.trains["start"][train])
        if node >= 0 and not (own and own[-1].node == node):
            own[-1:] = [visit._replace(left=tick) for visit in own[-1:]]
            own.append(Visit(node, tick, tick if status == Status.ARRIVED else recording.ticks))
        last_exit = exit
    return visits


def route_of(recording: Recording, train: int, visits: list[Visit]) -> list[int]:
    """The nodes that the train passed, and then the shortest way on to its target."""
    setup, final = setup_of(recording.scenario), recording.at(recording.ticks)[train]
    ahead, moves = setup.track.nodes["ahead"], setup.timetable.distances[setup.trains["target_table"][train]]
    route = [visit.node for visit in visits] or [int(setup.trains["start"][train])]
    if final["node"] >= 0 and ahead[route[-1], final["exit"]] >= 0:
        route.append(int(ahead[route[-1], final["exit"]]))
    while 0 < moves[route[-1]] < UNREACHABLE:
        route.append(min((node for node in ahead[route[-1]].tolist() if node >= 0), key=moves.__getitem__))
    return route


def traces_along(recording: Recording, route: list[int], visits: list[list[Visit]]) -> list[Trace]:
    """Every run of any train over cells of the route. A train that only crosses it makes a short one."""
    nodes = network_of(recording.scenario).track.nodes
    resources, distances = nodes["resource"].tolist(), defaultdict(list)
    for distance, node in enumerate(route):
        distances[resources[node]].append(distance)
    traces = []
    for train, own in enumerate(visits):
        runs: list[list[tuple[Visit, int]]] = []
        by_end: dict[int, list[tuple[Visit, int]]] = {}
        for visit in own:
            earlier, by_end = by_end, {}
            for distance in distances.get(resources[visit.node], ()):
                by_end[distance] = earlier.pop(distance - 1, []) or earlier.pop(distance + 1, [])
                if not by_end[distance]:
                    runs.append(by_end[distance])
                by_end[distance].append((visit, distance))
        for run in runs:
            same_way = run[-1][1] > run[0][1] or any(visit.node == route[distance] for visit, distance in run)
            traces.append(Trace(train, same_way, points_of(recording, train, run)))
    return traces


def points_of(recording: Recording, train: int, run: list[tuple[Visit, int]]) -> list[Point]:
    """A train that runs freely gives a slope. Any longer time in a cell is drawn as standing."""
    ticks_per_cell, points = math.ceil(1 / recording.scenario.trains[train].speed), list[Point]()
    for visit, distance in run[:-1]:
        points += [(visit.entered, distance), (max(visit.left - ticks_per_cell, visit.entered), distance)]
    for visit, distance in run[-1:]:
        points += [(visit.entered, distance), (visit.left, distance)]
    return points
