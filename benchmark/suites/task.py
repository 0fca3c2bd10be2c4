"""A task: one recipe for scenarios, and the seeds of its splits."""

from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from switchfl.scenario import MAX_HORIZON, MAX_SIDE, MAX_TRAINS

from ..documents import Document, UserPath
from ..errors import UserError

Split = Literal["test", "validation", "training"]
MAX_EPISODES = 100_000
MIN_STATION_SPACING = 20
_SPLIT_SEEDS = {
    "test": range(2**29),
    "validation": range(2**29, 2**30),
    "fresh": range(2**30, 2**31),
    "training": range(2**31, 2**32),
}


class Seeds(NamedTuple):
    """`timetable` also draws the breakdowns."""

    map: int
    timetable: int


class Breakdowns(Document):
    """Each train breaks down once in `interval` ticks on average."""

    interval: float = Field(ge=1)
    min_duration: int = Field(20, ge=0)
    max_duration: int = Field(50, le=MAX_HORIZON)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.min_duration > self.max_duration:
            raise ValueError("min_duration is above max_duration")
        return self


class Delays(Breakdowns):
    """On each tick that a train stands at its start or a stop, it is delayed with a chance of about 1 in `interval`."""

    min_duration: int = Field(2, ge=0)
    max_duration: int = Field(5, le=MAX_HORIZON)


class BaseTask(Document):
    """What both kinds of task have. `docs/suites.md` describes the fields."""

    speeds: tuple[Annotated[Fraction, Field(gt=0, le=1)], ...] = Field((Fraction(1),), min_length=1)
    breakdowns: Breakdowns | None = None
    map_seed: int | None = Field(None, ge=0, lt=len(_SPLIT_SEEDS["test"]))
    first_seed: int = Field(0, ge=0, le=len(_SPLIT_SEEDS["test"]) - MAX_EPISODES)
    episodes: int = Field(10, ge=1, le=MAX_EPISODES)
    timetables_per_map: int = Field(8, ge=1)

    @field_validator("speeds", mode="before")
    @classmethod
    def _as_written(cls, speeds: object) -> object:
        """0.1 is to mean 1/10, not the nearest float."""
        if isinstance(speeds, list):
            return [str(speed) if isinstance(speed, float) else speed for speed in speeds]
        return speeds

    @property
    def has_one_map(self) -> bool:
        return self.map_seed is not None

    def seeds(self, split: Split, index: int, redraw: int = 0) -> Seeds:
        """Each split has a range of seeds to itself. Each `redraw` gives another timetable on the same map."""
        seeds = _SPLIT_SEEDS[split][self.first_seed :]
        if not 0 <= index < len(seeds):
            raise UserError(f"the {split} split has the scenarios 0 to {len(seeds) - 1:,}, but no {index}")
        first_on_map = index - index % self.timetables_per_map if split == "training" else index
        timetable = int(np.random.SeedSequence([index, redraw]).generate_state(1)[0]) % len(seeds) if redraw else index
        return self._on_map(seeds[first_on_map], seeds[timetable])

    def fresh_seeds(self, fresh_seed: int, index: int) -> Seeds:
        seeds = _SPLIT_SEEDS["fresh"]
        start = int(np.random.SeedSequence(fresh_seed).generate_state(1)[0])
        seed = seeds[(start + self.first_seed + index) % len(seeds)]
        return self._on_map(seed, seed)

    def _on_map(self, map_seed: int, timetable_seed: int) -> Seeds:
        return Seeds(map_seed if self.map_seed is None else self.map_seed, timetable_seed)


class _FlatlandSettings(Document):
    width: int = Field(ge=1, le=MAX_SIDE)
    height: int = Field(ge=1, le=MAX_SIDE)
    cities: int = Field(ge=2, le=1_000)
    trains: int = Field(ge=1, le=MAX_TRAINS)
    rails_between_cities: int = Field(1, ge=1, le=20)
    rail_pairs_in_city: int = Field(1, ge=1, le=20)
    grid_mode: bool = True
    level_free_share: float = Field(0, ge=0, le=1)
    intermediate_stops: int = Field(0, ge=0, le=50)


class Task(BaseTask, _FlatlandSettings):
    """Flatland's generators draw the map, and a journey for each train."""


class LineTask(BaseTask):
    """Trains run on `lines` at regular intervals, on a generated double-track map or the user's `map`."""

    trains: int = Field(ge=1, le=MAX_TRAINS)
    lines: int = Field(ge=1, le=MAX_TRAINS)
    service_interval: int = Field(100, ge=0, le=MAX_HORIZON)
    min_stops: int = Field(3, ge=2, le=50)
    max_stops: int = Field(6, ge=2, le=50)
    travel_factor: float = Field(1.1, ge=1, le=100)
    dwell: int = Field(2, ge=0, le=1_000)
    delays: Delays | None = None
    width: int = Field(120, ge=1, le=MAX_SIDE)
    height: int = Field(90, ge=1, le=MAX_SIDE)
    station_spacing: int = Field(28, ge=MIN_STATION_SPACING, le=MAX_SIDE)
    crossover_share: float = Field(1, ge=0, le=1)
    map: UserPath | None = None
    stations: tuple[tuple[tuple[int, int], ...], ...] | None = None

    @property
    def has_one_map(self) -> bool:
        return self.map is not None or super().has_one_map

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.min_stops > self.max_stops:
            raise ValueError("min_stops is above max_stops")
        if self.lines > self.trains:
            raise ValueError(f"{self.lines} lines need at least as many trains, but there are {self.trains}")
        if self.stations is not None and self.map is None:
            raise ValueError("stations are for a map of your own; give its file as `map`")
        return self


def _either_task(fields: Any) -> Any:
    """Chosen here, so that an error speaks of one kind of task only."""
    if isinstance(fields, BaseTask):
        return fields
    given = fields.keys() if isinstance(fields, dict) else set()
    for_lines = (given & LineTask.model_fields.keys()) - Task.model_fields.keys()
    if for_lines and "cities" in given and "lines" not in given:
        raise ValueError(f"{min(for_lines)} is a field of tasks with `lines`, but this one has Flatland's `cities`")
    return (LineTask if for_lines else Task).model_validate(fields)


AnyTask = Annotated[Task | LineTask, BeforeValidator(_either_task)]
