"""A scenario: everything that fixes an episode except the routing."""

from __future__ import annotations

import bisect
import dataclasses
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from .checks import check_level_free, check_trains, checked_breakdowns, checked_departures, checked_score, tidied
from .content import content_hash
from .parts import (
    DEFAULT_SCORE,
    Breakdown,
    DepartureDelays,
    Score,
    Train,
)

if TYPE_CHECKING:
    from ..bridge.flatland_compat import RailEnv

_Derived = TypeVar("_Derived")


@dataclass(frozen=True, eq=False)
class Scenario:
    """Plain immutable data: the map, the trains, the horizon, the disruptions and the score.

    Two scenarios are equal when their `content_hash` is. `notes` says what a loader had to derive, and
    `departures` is the setting that it is played under unless another is given. Neither is part of the content.
    """

    grid: np.ndarray
    trains: tuple[Train, ...]
    horizon: int
    level_free: tuple[tuple[int, int], ...] = ()
    breakdowns: tuple[Breakdown, ...] = ()
    notes: tuple[str, ...] = ()
    departures: str = "automatic"
    delays: DepartureDelays | None = None
    score: Score = DEFAULT_SCORE

    _derived: ClassVar[dict[tuple[Any, ...], Any]]  # each scenario has its own, which is no field

    def __post_init__(self) -> None:
        checked_departures(self.departures)
        vars(self).update(tidied(self), notes=tuple(self.notes), _derived={})
        check_level_free(self)
        check_trains(self)
        vars(self).update(breakdowns=checked_breakdowns(self))

    def with_departures(self, departures: str) -> Scenario:
        """The same content, to be played under this setting."""
        return self if departures == self.departures else self._copy(departures=checked_departures(departures))

    def with_score(self, score: Score) -> Scenario:
        """The same episode under this score. The score is part of the content, so the hash changes with it."""
        score = checked_score(score)
        return self if score == self.score else self._with_content(score=score)

    def breakdowns_begun(self, tick: int) -> int:
        """How many breakdowns have begun after `tick` ticks."""
        return bisect.bisect_left(self.breakdowns, (tick + 1,))

    def until(self, tick: int) -> Scenario:
        """What is known after `tick` ticks: the scenario without its later breakdowns, and without `delays`.

        Which delays have struck depends on the routing. The world shows them as it shows breakdowns.
        """
        return self._with_content(breakdowns=self.breakdowns[: self.breakdowns_begun(tick)], delays=None)

    def _with_content(self, **changes: Any) -> Scenario:
        return self._copy(**changes, _derived={})

    def _copy(self, **changes: Any) -> Scenario:
        """Skips the checks, and shares what has been derived."""
        copy = object.__new__(Scenario)
        vars(copy).update(vars(self), **changes)
        return copy

    @classmethod
    def from_rail_env(cls, env: RailEnv) -> Scenario:
        """Capture the episode that a freshly reset `RailEnv` would play. The env is left untouched."""
        from ..bridge.capture import capture

        return capture(env)

    def to_rail_env(self) -> RailEnv:
        """A fresh stock `RailEnv`, already reset, that plays this scenario with its disruptions and its score."""
        from ..bridge.export import to_rail_env

        return to_rail_env(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the scenario in SwitchFL's own format: versioned, gzipped JSON."""
        from .file import save

        save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], seed: int = 0) -> Scenario:
        """Read a file in SwitchFL's format or any of Flatland's. No code from the file is run.

        A timetable or random state that the file lacks is derived from `seed`, and `notes` says so.
        """
        from ..bridge.files import load

        return load(path, seed)

    @property
    def content_hash(self) -> str:
        return self.derived(content_hash)

    def derived(self, make: Callable[..., _Derived], *arguments: Any) -> _Derived:
        """`make(self, *arguments)`, computed once and kept for as long as the scenario is."""
        key = (make, *arguments)
        if key not in self._derived:
            self._derived.setdefault(key, make(self, *arguments))  # of two threads, the first wins
        return self._derived[key]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scenario) and self.content_hash == other.content_hash

    def __hash__(self) -> int:
        return hash(self.content_hash)

    def __repr__(self) -> str:
        height, width = self.grid.shape
        return f"Scenario({width}x{height}, {len(self.trains)} trains, horizon {self.horizon}, {self.content_hash:.12})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Scenario, tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    def __deepcopy__(self, memo: dict[int, Any]) -> Scenario:
        return self
