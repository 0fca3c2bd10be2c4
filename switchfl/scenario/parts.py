"""What a scenario is made of, and its limits."""

from fractions import Fraction
from typing import NamedTuple, Protocol

import numpy as np

MAX_SIDE = 2_000
MAX_RAIL_CELLS = 250_000
MAX_TRAINS = 20_000
MAX_HORIZON = 100_000
MAX_PLATFORMS = 200_000
MAX_BREAKDOWNS = 2_000_000
MAX_TIME = 10**9
DEPARTURES = ("automatic", "signalled")

Place = tuple[int, int, int]
"""Row, column and heading (0 to 3: north, east, south, west)."""


class ScenarioError(ValueError):
    """A scenario is invalid, past a limit, or needs something that the engine cannot reproduce."""


class Stop(NamedTuple):
    """An intermediate stop, served at any one of its platforms."""

    platforms: tuple[Place, ...]
    earliest_departure: int
    latest_arrival: int


class Train(NamedTuple):
    """One journey. The train has arrived on entering any of its `targets`."""

    start: Place
    targets: tuple[Place, ...]
    earliest_departure: int
    latest_arrival: int
    speed: Fraction = Fraction(1)
    stops: tuple[Stop, ...] = ()


class Breakdown(NamedTuple):
    """The train cannot move on `duration` ticks, of which `tick` is the first."""

    tick: int
    train: int
    duration: int


class DepartureDelays(NamedTuple):
    """On each tick, a train that stands on its start or on one of its platforms is held with chance 1 - exp(-rate).

    As with Flatland's `min_duration` and `max_duration`, it is held for one tick more than a uniform draw from
    `shortest` to `longest`. A draw depends only on `seed`, the train and the tick, so all routers meet the same ones.
    """

    rate: float
    shortest: int
    longest: int
    seed: int


class Score(NamedTuple):
    """The parameters of Flatland's `DefaultRewards`, under its names. `docs/rules.md` explains each."""

    cancellation_factor: float = 1.0
    cancellation_time_buffer: float = 0.0
    target_not_reached_minimum_penalty: float = 0.0
    intermediate_not_served_penalty: float = 1.0
    intermediate_late_arrival_penalty_factor: float = 0.2
    intermediate_early_departure_penalty_factor: float = 0.5
    collision_factor: float = 0.0


DEFAULT_SCORE = Score()
ECML_2026 = Score(
    cancellation_factor=5.0,
    target_not_reached_minimum_penalty=100.0,
    intermediate_not_served_penalty=50.0,
    intermediate_late_arrival_penalty_factor=0.5,
    collision_factor=250.0,
)


class Content(Protocol):
    """The fields of a `Scenario` that its hash covers."""

    @property
    def grid(self) -> np.ndarray: ...
    @property
    def trains(self) -> tuple[Train, ...]: ...
    @property
    def horizon(self) -> int: ...
    @property
    def level_free(self) -> tuple[tuple[int, int], ...]: ...
    @property
    def breakdowns(self) -> tuple[Breakdown, ...]: ...
    @property
    def delays(self) -> DepartureDelays | None: ...
    @property
    def score(self) -> Score: ...
