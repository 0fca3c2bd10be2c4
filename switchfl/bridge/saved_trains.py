"""The trains of a saved env, in each layout that Flatland has written. All input is inert data."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..engine.state import TrainState
from ..scenario import MAX_PLATFORMS, MAX_TRAINS, ScenarioError, Train, check_size
from ..scenario.cells import cell_links, turn_around
from . import flatland_compat as flatland
from .capture import train_of
from .inert import Instance, fields_of, items_of, number, whole

_MAX_WAYPOINTS = MAX_PLATFORMS + 5 * MAX_TRAINS  # each train also has a start and four headings at its target
_FLATLAND_2_FIELDS = 12
_WAYPOINTS = slice(16, 19)


class SavedTrains:
    """Reads every train of a saved env into `trains`, as it was before the first tick."""

    def __init__(self, saved: dict[str, Any], grid: np.ndarray) -> None:
        self._grid, self._totals = grid, Counter[str]()
        self.timed = False
        self.under_way = whole(saved.get("elapsed_steps") or 0) > 0
        self.broken_for: dict[int, int] = {}
        read: Callable[[int, Any], Train]
        if "flatlandLine" in saved:
            self._line, self._timetable = fields_of(saved["flatlandLine"]), fields_of(saved["flatlandTimetable"])
            agents, read = items_of(self._line["agent_positions"]), self._from_editor
        elif "agents_static" in saved:
            agents, read = items_of(saved["agents_static"]), self._static_agent
        else:
            agents, read = items_of(saved.get("agents", [])), self._agent
        check_size(len(agents))
        self.trains = tuple(read(handle, items_of(agent)) for handle, agent in enumerate(agents))

    def _static_agent(self, handle: int, agent: Sequence[Any]) -> Train:
        # Flatland too reads a speed only from the six-field layout.
        speed = fields_of(agent[4])["speed"] if len(agent) >= 6 else 1
        return self._train(handle, [[agent[:2]], [(agent[2], None)]], _speed_counter(speed, speed))

    def _agent(self, handle: int, agent: Sequence[Any]) -> Train:
        start, target = agent[:2], items_of(agent[3])
        waypoints = [[start], target if isinstance(target[0], list) else [(target, None)]]
        if len(agent) <= _FLATLAND_2_FIELDS:
            speed = fields_of(agent[5])["speed"]
            return self._train(handle, waypoints, _speed_counter(speed, speed))
        self.timed = True
        parts = {part.name: part for part in agent[: _WAYPOINTS.start] if isinstance(part, Instance)}
        self.under_way |= whole(fields_of(parts["TrainStateMachine"])["_state"]) != TrainState.WAITING
        if ticks := whole(fields_of(parts["MalfunctionHandler"])["_malfunction_down_counter"]):
            self.broken_for[handle] = ticks
        counter = fields_of(parts["SpeedCounter"])
        speed = counter["_speed"] if "_speed" in counter else counter["speed"]
        top_speed = counter.get("max_speed", speed)
        stops, departures, arrivals = [*agent[_WAYPOINTS], None, None, None][:3]
        if stops is not None:
            groups = [group if isinstance(group, list) else [group] for group in self._counted(stops, "stops")]
            # As in Flatland, the last waypoints overrule the saved targets, even if they allow fewer headings.
            waypoints = [[start], *groups[1:]]
        train = self._train(
            handle,
            waypoints,
            _speed_counter(top_speed if self.under_way else speed, top_speed),
            [agent[5], *([] if departures is None else items_of(departures)[1 : len(waypoints)])],
            [*([None] if arrivals is None else items_of(arrivals)[: len(waypoints)][:-1]), agent[6]],
        )
        if isinstance(target[0], list):
            # An exported scenario may also list headings that no track has. They are part of its hash.
            listed = sorted({(*cell_of(cell), whole(heading)) for cell, heading in self._counted(target, "targets")})
            if tuple(place for place in listed if self._has_track(place[:2], place[2])) == train.targets:
                return train._replace(targets=tuple(listed))
        return train

    def _from_editor(self, handle: int, positions: Sequence[Any]) -> Train:
        self.timed, line = True, self._line
        # The target has no heading, so pairing cells with headings leaves it out.
        groups = zip(self._counted(positions, "stops"), items_of(line["agent_directions"][handle]), strict=False)
        waypoints = (list(zip(items_of(cells), items_of(headings), strict=True)) for cells, headings in groups)
        return self._train(
            handle,
            itertools.chain(waypoints, [[(line["agent_targets"][handle], None)]]),
            _speed_counter(line["agent_speeds"][handle], line["agent_speeds"][handle]),
            self._counted(self._timetable["earliest_departures"][handle], "departures"),
            self._counted(self._timetable["latest_arrivals"][handle], "arrivals"),
        )

    def _train(
        self,
        handle: int,
        groups: Iterable[Sequence[Any]],
        speed_counter: flatland.SpeedCounter,
        departures: Sequence[Any] = (None,),
        arrivals: Sequence[Any] = (None,),
    ) -> Train:
        waypoints = [[_waypoint(each) for each in self._counted(group, "platforms")] for group in groups]
        targets = [(each.position, each.direction) for each in waypoints[-1]]
        if any(heading is None for _, heading in targets):
            targets = [(targets[0][0], heading) for heading in range(4)]
        departures, arrivals = (
            [None if time is None else number(time) for time in times] for times in (departures, arrivals)
        )
        agent = flatland.EnvAgent(
            handle=handle,
            initial_configuration=(waypoints[0][0].position, whole(waypoints[0][0].direction)),
            targets={target for target in targets if self._has_track(*target)},
            waypoints=waypoints,
            speed_counter=speed_counter,
            earliest_departure=departures[0],
            latest_arrival=arrivals[-1],
            waypoints_earliest_departure=departures,
            waypoints_latest_arrival=arrivals,
        )
        if not agent.targets:
            raise ScenarioError(f"train {handle} has no target on the track")
        return train_of(agent)

    def _counted(self, saved: Any, kind: str) -> Sequence[Any]:
        # A pickle can name one long list again and again, so its size says little about the work ahead.
        items = items_of(saved)
        self._totals[kind] += len(items)
        if self._totals[kind] > _MAX_WAYPOINTS:
            raise ScenarioError(f"the trains have more than the limit of {MAX_PLATFORMS:,} {kind} in all")
        return items

    def _has_track(self, position: tuple[int, int], heading: int) -> bool:
        (row, column), (height, width) = position, self._grid.shape
        code = int(self._grid[row, column]) if 0 <= row < height and 0 <= column < width else 0
        return any(turn_around(in_side) == heading for in_side, _ in cell_links(code))


def cell_of(position: Any) -> tuple[int, int]:
    row, column = items_of(position)
    return whole(row), whole(column)


def _waypoint(saved: Any) -> flatland.Waypoint:
    """Flatland's waypoint was a named tuple first, and is a class now."""
    if isinstance(saved, Instance):
        saved = saved.arguments or (fields_of(saved)["position"], fields_of(saved)["direction"])
    position, heading = saved
    return flatland.Waypoint(cell_of(position), None if heading is None else whole(heading))


def _speed_counter(speed: Any, top_speed: Any) -> flatland.SpeedCounter:
    """Flatland's own class decides which fraction a speed like 0.33 stands for."""
    speed, top_speed = number(speed), number(top_speed)
    if not 0 <= speed <= top_speed <= 1:
        raise ScenarioError(f"a train has speed {speed} and top speed {top_speed}; speeds lie between 0 and 1")
    return flatland.SpeedCounter(speed, top_speed)
