"""A suite that Flatland's generators draw."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from switchfl import Scenario

from ..cli import UserError
from ..documents import Document, Hash, Name, no_such
from .frozen import Departures, EpisodeKey, FrozenSuite
from .generation import generate
from .task import MAX_EPISODES, Split, Task

_read_shipped = functools.cache(FrozenSuite.read)


class Suite(Document):
    """Named tasks under one departure setting. In YAML, `common` holds the fields that all tasks share."""

    format_version: Literal[1] = 1
    name: Name
    version: int = Field(1, ge=1)
    description: str = ""
    departures: Departures = "automatic"
    hash: Hash | None = None
    common: dict[str, Any] = Field(default_factory=dict, exclude=True)
    tasks: dict[Name, Task] = Field(min_length=1)
    _shipped_file: Path | None = PrivateAttr(None)

    @model_validator(mode="before")
    @classmethod
    def _share_common_fields(cls, fields: Any) -> Any:
        match fields:
            case {"common": dict(common), "tasks": dict(tasks)}:
                own = {name: common | task if isinstance(task, dict) else task for name, task in tasks.items()}
                return fields | {"common": {}, "tasks": own}
        return fields

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if sum(task.episodes for task in self.tasks.values()) > MAX_EPISODES:
            raise ValueError(f"the tasks have more than the limit of {MAX_EPISODES:,} episodes in all")
        return self

    def task(self, name: str) -> Task:
        if name not in self.tasks:
            raise no_such(f"task of {self.name} named", name, self.tasks)
        return self.tasks[name]

    def select(self, tasks: Iterable[str] | None) -> Self:
        """The suite with only these tasks, in its own order. None keeps all."""
        if tasks is None:
            return self
        chosen = {name: self.task(name) for name in tasks}
        if not chosen:
            raise UserError(f"no task is selected; choose from {', '.join(self.tasks)}")
        update = {"tasks": {name: task for name, task in self.tasks.items() if name in chosen}, "hash": None}
        return self.model_copy(update=update)

    def training_scenarios(self, task: str, indices: Sequence[int], workers: int | None = None) -> list[Scenario]:
        """Scenarios to learn from. Unless the task's map is fixed, `timetables_per_map` in a row share a map."""
        return self._split("training", self.task(task), indices, workers)

    def validation_scenarios(self, task: str, indices: Sequence[int], workers: int | None = None) -> list[Scenario]:
        """Scenarios to choose settings and checkpoints on."""
        return self._split("validation", self.task(task), indices, workers)

    def test_scenarios(self, task: str) -> list[Scenario]:
        """The scenarios that the leaderboard is scored on. Never train or tune on them."""
        suite = self.select([task])
        frozen = suite.freeze()
        return [frozen.scenario(key) for key in suite.episodes_in(frozen)]

    def episodes_in(self, frozen: FrozenSuite) -> list[EpisodeKey]:
        return [key for key in frozen.manifest.episodes if key.task in self.tasks]

    def freeze(self, workers: int | None = None, fresh_seed: int | None = None) -> FrozenSuite:
        """The test split: as shipped if this suite is, and generated otherwise."""
        if self._shipped_file and fresh_seed is None:
            return _read_shipped(self._shipped_file)
        return self.generate(workers, fresh_seed)

    def generate(self, workers: int | None = None, fresh_seed: int | None = None, cached: bool = True) -> FrozenSuite:
        places = [(name, index) for name, task in self.tasks.items() for index in range(task.episodes)]
        orders = [
            (task, task.seeds("test", index) if fresh_seed is None else task.fresh_seeds(fresh_seed, index))
            for task in self.tasks.values()
            for index in range(task.episodes)
        ]
        drawn = zip(places, generate(orders, workers, cached), strict=True)
        return FrozenSuite.of(self.departures, ((*place, scenario) for place, scenario in drawn), [])

    def _split(self, split: Split, task: Task, indices: Sequence[int], workers: int | None) -> list[Scenario]:
        drawn = generate([(task, task.seeds(split, int(index))) for index in indices], workers)
        return [scenario.with_departures(self.departures) for scenario in drawn]
