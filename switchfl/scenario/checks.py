"""Checks what a scenario is given, and puts it into tuples and plain numbers."""

import numbers
import operator
from fractions import Fraction
from typing import Any

import numpy as np

from .cells import DIAMOND, STANDARD_CELLS
from .parts import (
    DEFAULT_SCORE,
    DEPARTURES,
    MAX_BREAKDOWNS,
    MAX_HORIZON,
    MAX_PLATFORMS,
    MAX_RAIL_CELLS,
    MAX_SIDE,
    MAX_TIME,
    MAX_TRAINS,
    Breakdown,
    Content,
    DepartureDelays,
    Place,
    ScenarioError,
    Score,
    Stop,
    Train,
)


def tidied(scenario: Content) -> dict[str, Any]:
    """Its content in plain values. The breakdowns are checked later, against these."""
    grid = checked_grid(scenario.grid)
    horizon, trains = _whole(scenario.horizon, "the horizon"), _items(scenario.trains, "trains")
    check_size(len(trains), horizon)
    return {
        "grid": grid,
        "trains": tuple(_tidy_train(train, f"train {handle}") for handle, train in enumerate(trains)),
        "horizon": horizon,
        "level_free": tuple(sorted({_cell(cell) for cell in _items(scenario.level_free, "level_free")})),
        "breakdowns": _items(scenario.breakdowns, "breakdowns"),
        "delays": checked_delays(scenario.delays),
        "score": checked_score(scenario.score),
    }


def checked_departures(departures: Any) -> str:
    if departures not in DEPARTURES:
        raise ScenarioError(f"departures must be one of {', '.join(DEPARTURES)}, not {departures!r:.80}")
    return departures


def checked_delays(delays: Any) -> DepartureDelays | None:
    """In plain numbers, or None if they never strike."""
    if delays is None:
        return None
    if not isinstance(delays, DepartureDelays):
        raise ScenarioError(f"delays must be a switchfl.scenario.DepartureDelays or None, not {delays!r:.80}")
    rate = _amount(delays.rate, "the rate of departure delays")
    shortest, longest, seed = (
        _whole(getattr(delays, name), f"the {name} of departure delays") for name in ("shortest", "longest", "seed")
    )
    if not 0 <= shortest <= longest < MAX_TIME:
        raise ScenarioError(
            f"departure delays need 0 <= shortest <= longest < {MAX_TIME:,}, but they have {shortest} and {longest}"
        )
    if not 0 <= seed < 2**64:
        raise ScenarioError(f"the seed of departure delays must be 0 to 2^64 - 1, not {seed}")
    return DepartureDelays(rate, shortest, longest, seed) if rate else None


def checked_score(score: Any) -> Score:
    """In plain floats, which is how it is hashed."""
    if score is DEFAULT_SCORE:
        return score
    if not isinstance(score, Score):
        raise ScenarioError(f"the score must be a switchfl.scenario.Score, not {score!r:.80}")
    return Score(*(_amount(value, f"the score's {name}") for name, value in score._asdict().items()))


def _amount(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value < 0 or not value <= MAX_TIME:
        raise ScenarioError(f"{what} must be a number from 0 to {MAX_TIME:,}, not {value!r:.80}")
    return abs(float(value))  # -0.0 would have a hash of its own


def check_map_size(height: int, width: int) -> None:
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
        raise ScenarioError(f"the map is {width}x{height}; each side must be 1 to {MAX_SIDE:,} cells")


def check_size(trains: int, horizon: int = 1) -> None:
    if trains < 1:
        raise ScenarioError("there are no trains; at least one train is needed")
    if trains > MAX_TRAINS:
        raise ScenarioError(f"there are {trains:,} trains; the limit is {MAX_TRAINS:,}")
    if not 1 <= horizon <= MAX_HORIZON:
        raise ScenarioError(f"the horizon is {horizon} ticks; it must be 1 to {MAX_HORIZON:,}")


def checked_grid(cells: Any) -> np.ndarray:
    """A read-only copy of a grid that holds only Flatland's standard cells."""
    try:
        grid = np.asarray(cells)
    except ValueError:
        raise ScenarioError("the grid's rows must all have one length") from None
    if grid.ndim != 2 or grid.dtype.kind not in "iu":
        raise ScenarioError("the grid must be a two-dimensional array of integers")
    check_map_size(*grid.shape)
    codes = grid[grid != 0]
    if codes.size > MAX_RAIL_CELLS:
        raise ScenarioError(f"the map has {codes.size:,} rail cells; the limit is {MAX_RAIL_CELLS:,}")
    if odd := set(codes.tolist()) - STANDARD_CELLS:
        row, column = np.argwhere(grid == min(odd))[0]
        raise ScenarioError(f"cell ({row}, {column}) has code {min(odd)}, which is none of Flatland's standard cells")
    return np.frombuffer(grid.astype(np.uint16).tobytes(), np.uint16).reshape(grid.shape)


def _whole(value: Any, what: str) -> int:
    if type(value) is int:
        return value
    if not (isinstance(value, numbers.Real) and value % 1 == 0):
        raise ScenarioError(f"{what} must be a whole number, not {value!r:.80}")
    return int(value)  # type: ignore[call-overload]  # a Real can be truncated


def _items(values: Any, what: str) -> tuple[Any, ...]:
    try:
        return tuple(values)
    except TypeError:
        raise ScenarioError(f"{what} must be a tuple or a list, not {values!r:.80}") from None


def _coordinates(values: Any, what: str) -> tuple[int, ...]:
    items = _items(values, what)
    return items if set(map(type, items)) == {int} else tuple(_whole(item, f"each part of {what}") for item in items)


def _cell(values: Any) -> tuple[int, ...]:
    if len(cell := _coordinates(values, "a level-free cell")) != 2:
        raise ScenarioError(f"a level-free cell must be (row, column), not {values!r:.80}")
    return cell


def _place(values: Any, what: str) -> Place:
    if len(place := _coordinates(values, what)) != 3:
        raise ScenarioError(f"{what} must be (row, column, heading), not {values!r:.80}")
    return place[0], place[1], place[2]


def _places(values: Any, what: str) -> tuple[Place, ...]:
    """One place may stand for a list of one, and (row, column) for that cell in every heading."""
    items = _items(values, what)
    places: list[Place] = []
    for item in [items] if items and isinstance(items[0], numbers.Real) else items:
        parts = _items(item, what)
        places += (
            [_place((*parts, heading), what) for heading in range(4)] if len(parts) == 2 else [_place(parts, what)]
        )
    return tuple(places)


def _tidy_train(train: Any, name: str) -> Train:
    """The same train in tuples and plain ints, which is how it is hashed and handed to Flatland."""
    if not isinstance(train, Train):
        raise ScenarioError(f"{name} must be a switchfl.scenario.Train, not {train!r:.80}")
    if not isinstance(train.speed, Fraction | int) or not 0 < train.speed.numerator <= train.speed.denominator:
        raise ScenarioError(f"{name} has speed {train.speed}; it must be a Fraction above 0, at most 1")
    return Train(
        start=_place(train.start, f"the start of {name}"),
        targets=_places(train.targets, f"a target of {name}"),
        earliest_departure=_whole(train.earliest_departure, f"the earliest_departure of {name}"),
        latest_arrival=_whole(train.latest_arrival, f"the latest_arrival of {name}"),
        speed=train.speed if isinstance(train.speed, Fraction) else Fraction(train.speed),
        stops=tuple(_tidy_stop(stop, f"a stop of {name}") for stop in _items(train.stops, f"the stops of {name}")),
    )


def _tidy_stop(stop: Any, name: str) -> Stop:
    if not isinstance(stop, Stop):
        raise ScenarioError(f"{name} must be a switchfl.scenario.Stop, not {stop!r:.80}")
    return Stop(
        platforms=_places(stop.platforms, f"a platform of {name}"),
        earliest_departure=_whole(stop.earliest_departure, f"the earliest_departure of {name}"),
        latest_arrival=_whole(stop.latest_arrival, f"the latest_arrival of {name}"),
    )


def check_level_free(scenario: Content) -> None:
    height, width = scenario.grid.shape
    for row, column in scenario.level_free:
        if not (0 <= row < height and 0 <= column < width) or scenario.grid[row, column] != DIAMOND:
            raise ScenarioError(f"the level-free cell ({row}, {column}) is not a crossing")


def check_trains(scenario: Content) -> None:
    height, width = scenario.grid.shape
    platforms = sum(len(stop.platforms) for train in scenario.trains for stop in train.stops)
    if platforms > MAX_PLATFORMS:
        raise ScenarioError(f"the stops have {platforms:,} platforms in all; the limit is {MAX_PLATFORMS:,}")
    for handle, train in enumerate(scenario.trains):
        places = [train.start, *train.targets]
        times = [train.earliest_departure, train.latest_arrival]
        for stop in train.stops:
            places += stop.platforms
            times += [stop.earliest_departure, stop.latest_arrival]
        if not train.targets or not all(stop.platforms for stop in train.stops):
            raise ScenarioError(f"train {handle} has no target, or a stop with no platform")
        for row, column, heading in places:
            if not (0 <= row < height and 0 <= column < width and 0 <= heading < 4):
                raise ScenarioError(f"train {handle} names ({row}, {column}) heading {heading}, which is off the map")
        if not all(scenario.grid[row, column] for row, column, _ in train.targets):
            raise ScenarioError(f"train {handle} has a target on a cell with no track")
        if not all(abs(time) <= MAX_TIME for time in times):
            raise ScenarioError(f"train {handle} has a time that is no whole number of at most {MAX_TIME:,} ticks")


def checked_breakdowns(scenario: Content) -> tuple[Breakdown, ...]:
    if len(scenario.breakdowns) > MAX_BREAKDOWNS:
        raise ScenarioError(f"there are {len(scenario.breakdowns):,} breakdowns; the limit is {MAX_BREAKDOWNS:,}")
    try:
        breakdowns = sorted(Breakdown(*map(operator.index, breakdown)) for breakdown in scenario.breakdowns)
    except TypeError:
        raise ScenarioError("a breakdown must be three whole numbers: its tick, train and duration") from None
    working_from = [1] * len(scenario.trains)
    for tick, train, duration in breakdowns:
        if not (0 <= train < len(working_from) and 1 <= tick <= scenario.horizon and 1 <= duration <= MAX_TIME):
            raise ScenarioError(f"the breakdown of train {train} at tick {tick} for {duration} ticks is out of range")
        if tick < working_from[train]:
            raise ScenarioError(f"train {train} breaks down at tick {tick}, while it is still broken down")
        working_from[train] = tick + duration
    return tuple(breakdowns)
