"""The railway planner's diagram: time against distance along one train's route, with every train on it."""

import io
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..engine.network import network_of
from ..recording import Recording, Status
from ..support.files import write_atomically
from . import colours
from .colours import STATUS_COLOURS
from .traces import Trace, Visit, points_of, route_of, traces_along, visits_by_train

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "pdf", "svg")
_SAME_WAY, _OTHER_WAY = "#7b8694", "#b0569c"
_STANDING = (Status.WAITING_TO_DEPART, Status.HELD, Status.AT_STOP, Status.BROKEN_DOWN, Status.DEADLOCKED)
_MOST_LABELS, _MOST_SWITCH_NAMES = 24, 28
_LABEL_SIZE = np.array([0.04, 0.045])  # as shares of the axes


def save_time_distance(recording: Recording, train: int, path: str | os.PathLike[str]) -> None:
    """Write the diagram as PNG, PDF or SVG, by the path's extension."""
    kind = Path(path).suffix[1:].lower()
    if kind not in FORMATS:
        raise ValueError(f"{path}: a diagram's name must end in {', '.join('.' + each for each in FORMATS)}")
    from matplotlib import rc_context

    file = io.BytesIO()
    with rc_context({"font.size": 9, "pdf.fonttype": 42}):  # publishers refuse the default Type 3 fonts
        time_distance_figure(recording, train).savefig(file, format=kind, dpi=200)
    write_atomically(path, file.getvalue())


def time_distance_figure(recording: Recording, train: int) -> "Figure":
    from matplotlib.figure import Figure

    if not 0 <= train < len(recording.scenario.trains):
        raise ValueError(f"there is no train {train}; the trains are 0 to {len(recording.scenario.trains) - 1}")
    visits = visits_by_train(recording)
    route = route_of(recording, train, visits[train])
    first, last = _time_window(recording, train)
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.add_subplot(xlim=(first, last), xlabel="tick", ylabel="cells from the start")
    axes.set_ylim(-0.03 * len(route) - 0.5, 1.03 * len(route) - 0.5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.locator_params(integer=True)
    _mark_route(axes, recording, train, route)
    others = [trace for trace in traces_along(recording, route, visits) if trace.train != train]
    _draw_others(axes, [trace for trace in others if trace.points[0][0] < last and trace.points[-1][0] > first])
    _draw_train(axes, recording, train, visits[train])
    journey = recording.scenario.trains[train]
    axes.set_title(f"Train {train}, from {journey.start[:2]} to {min(journey.targets)[:2]}", loc="left")
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


def _time_window(recording: Recording, train: int) -> tuple[float, float]:
    own, journey = recording.sightings[recording.sightings["train"] == train], recording.scenario.trains[train]
    first = min(max(journey.earliest_departure, 0), recording.ticks)
    last = recording.ticks
    if own["status"][-1] in (Status.ARRIVED, Status.DEADLOCKED):
        last = max(own["tick"][-1], min(journey.latest_arrival, recording.scenario.horizon))
    margin = 0.08 * (last - first) + 2
    return max(first - margin, 0), last + margin


def _mark_route(axes: Any, recording: Recording, train: int, route: list[int]) -> None:
    """A faint line for each switch, named where there is room, and the train's timetable."""
    network, journey = network_of(recording.scenario), recording.scenario.trains[train]
    names, named_at = {}, -math.inf
    for distance, node in enumerate(route):
        if (switch := network.track.nodes["switch"][node]) >= 0:
            axes.axhline(distance, color="#e6e9ed", linewidth=0.6, zorder=0)
            if distance - named_at >= len(route) / _MOST_SWITCH_NAMES:
                names[distance], named_at = network.switches[switch].name, distance
    side = axes.secondary_yaxis("right")
    side.set_ticks(list(names), list(names.values()), color=colours.FAINT_INK, fontsize=7)
    side.tick_params(length=0)
    side.spines["right"].set_visible(False)
    distances = {network.place_of(node): distance for distance, node in reversed(list(enumerate(route)))}
    departures, arrivals = [(journey.earliest_departure, 0)], [(journey.latest_arrival, len(route) - 1)]
    for stop in journey.stops:
        for distance in sorted(distances[platform] for platform in stop.platforms if platform in distances)[:1]:
            departures.append((stop.earliest_departure, distance))
            arrivals.append((stop.latest_arrival, distance))
    for points, marker, label in ((departures, ">", "earliest departure"), (arrivals, "<", "latest arrival")):
        axes.plot(*np.transpose(points), marker, color=colours.INK, fillstyle="none", label=label, zorder=5)


def _draw_others(axes: Any, traces: list[Trace]) -> None:
    from matplotlib.collections import LineCollection

    for same_way, colour, label in ((True, _SAME_WAY, "same way"), (False, _OTHER_WAY, "oncoming or crossing")):
        if lines := [trace.points for trace in traces if trace.same_way == same_way]:
            axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.9, label=label), autolim=False)
    _label_trains(axes, traces)


def _label_trains(axes: Any, traces: list[Trace]) -> None:
    """Number each train once, the longest runs first, wherever no other number is."""
    low, high = np.transpose([axes.get_xlim(), axes.get_ylim()])
    shown = []
    for trace in traces:
        ticks, distances = np.transpose(trace.points)
        times = np.linspace(max(ticks[0], low[0]), min(ticks[-1], high[0]), 25)
        shares = (np.transpose([times, np.interp(times, ticks, distances)]) - low) / (high - low)
        shares = shares[(shares[:, 0] > _LABEL_SIZE[0]) & (shares[:, 0] < 1 - _LABEL_SIZE[0])]
        # A number sits on its line, and would hide a short one.
        if len(shares) and (length := np.ptp(shares, axis=0).sum()) > 2 * _LABEL_SIZE[0]:
            shown.append((length, shares, trace))
    labels: dict[int, np.ndarray] = {}
    for _, shares, trace in sorted(shown, key=lambda each: -each[0]):
        for point in shares[np.array([2, 1, 3]) * len(shares) // 4]:
            is_free = all((np.abs(point - other) > _LABEL_SIZE).any() for other in labels.values())
            if is_free and trace.train not in labels and len(labels) < _MOST_LABELS:
                labels[trace.train] = point
                style = {"color": _SAME_WAY if trace.same_way else _OTHER_WAY, "ha": "center", "va": "center"}
                box = {"boxstyle": "round,pad=0.12", "color": colours.PAPER}
                axes.text(*point, str(trace.train), fontsize=6.5, transform=axes.transAxes, bbox=box, **style)


def _draw_train(axes: Any, recording: Recording, train: int, visits: list[Visit]) -> None:
    from matplotlib.collections import LineCollection

    if points := points_of(recording, train, [(visit, distance) for distance, visit in enumerate(visits)]):
        axes.plot(
            *np.transpose(points), color=STATUS_COLOURS[Status.MOVING], linewidth=2, label=f"train {train}", zorder=4
        )
    own = recording.sightings[recording.sightings["train"] == train]
    # A status at tick t tells how the train spent the time since t - 1. Every departure takes one tick.
    starts = own["tick"] - (own["status"] != Status.WAITING_TO_DEPART)
    ends = np.append(own["tick"][1:], recording.ticks + 1)
    distances = np.maximum(np.searchsorted([visit.entered for visit in visits], own["tick"], side="right") - 1, 0)
    names = colours.status_names(recording.scenario)
    for status in _STANDING:
        spells = [
            [(starts[row], distances[row]), (ends[row] - 1, distances[row])]
            for row in np.flatnonzero((own["status"] == status) & (ends - 1 > starts))
        ]
        if spells:
            style: dict[str, Any] = {"colors": STATUS_COLOURS[status], "linewidths": 4, "zorder": 4}
            axes.add_collection(LineCollection(spells, label=names[status], **style), autolim=False)
