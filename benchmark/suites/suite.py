"""A suite whose scenarios are drawn from recipes."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PrivateAttr, model_validator

from switchfl import Scenario
from switchfl.scenario import DEFAULT_SCORE

from ..documents import Hash, Name
from ..errors import UserError, no_such
from .frozen import SHIPPED_FOLDER, EpisodeKey, FrozenSuite
from .generation import generate
from .heading import Heading
from .scores import NAMED_SCORES
from .splits import MOST_TRAINS_THAT_COINCIDE, draw_split
from .task import MAX_EPISODES, AnyTask, Split

_read_shipped = functools.cache(FrozenSuite.read)


@functools.cache
def _shipped_hashes() -> frozenset[str]:
    suites = map(_read_shipped, SHIPPED_FOLDER.glob("*.zip"))
    return frozenset(key.scenario for frozen in suites for key in frozen.manifest.episodes)


@functools.lru_cache(maxsize=64)
def _test_hashes(task: AnyTask, workers: int | None) -> frozenset[str]:
    orders = [(task, task.seeds("test", index)) for index in range(task.episodes)]
    return frozenset(scenario.content_hash for scenario in generate(orders, workers))


class Suite(Heading):
    """Named tasks under one departure setting. In YAML, `common` holds the fields that all tasks share."""

    hash: Hash | None = None
    common: dict[str, Any] = Field(default_factory=dict, exclude=True)
    tasks: dict[Name, AnyTask] = Field(min_length=1)
    _shipped_file: Path | None = PrivateAttr(None)
    _unselected: tuple[AnyTask, ...] = PrivateAttr(())

    @model_validator(mode="before")
    @classmethod
    def _share_common_fields(cls, fields: Any) -> Any:
        match fields:
            case {"common": dict(common), "tasks": dict(tasks)}:
                own = {
                    name: common | (task or {}) if isinstance(task, dict | None) else task
                    for name, task in tasks.items()
                }
                return fields | {"common": {}, "tasks": own}
        return fields

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if sum(task.episodes for task in self.tasks.values()) > MAX_EPISODES:
            raise ValueError(f"the tasks have more than the limit of {MAX_EPISODES:,} episodes in all")
        return self

    def task(self, name: str) -> AnyTask:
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
        selection = self.model_copy(update=update)
        selection._unselected += tuple(task for name, task in self.tasks.items() if name not in chosen)
        return selection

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

    def freeze(self, workers: int | None = None, fresh_seed: int | None = None, split: Split = "test") -> FrozenSuite:
        """The first `episodes` of each task in a split. Only a shipped suite's test split is not generated."""
        if split != "test":
            if fresh_seed is not None:
                raise UserError(f"fresh_seed draws a split of its own; leave it or split={split} out")
            episodes = (
                (name, index, scenario)
                for name, task in self.tasks.items()
                for index, scenario in enumerate(self._split(split, task, range(task.episodes), workers))
            )
            return FrozenSuite.of(self.departures, episodes, [])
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
        return FrozenSuite.of(self.departures, ((*place, each.with_score(self.score)) for place, each in drawn), [])

    def _split(self, split: Split, task: AnyTask, indices: Sequence[int], workers: int | None) -> list[Scenario]:
        hashes = _shipped_hashes()
        if not self._shipped_file and task.trains <= MOST_TRAINS_THAT_COINCIDE:
            for other in (*self.tasks.values(), *self._unselected):
                if (other.width, other.height, other.trains) == (task.width, task.height, task.trains):
                    hashes |= _test_hashes(other, workers)
        # A shipped scenario's hash covers its suite's score, which a drawn one does not have yet.
        scores = {*NAMED_SCORES.values()} if task.trains <= MOST_TRAINS_THAT_COINCIDE else {DEFAULT_SCORE}

        def is_test(scenario: Scenario) -> bool:
            return any(scenario.with_score(score).content_hash in hashes for score in scores)

        drawn = draw_split(task, split, indices, is_test, workers)
        return [each.with_departures(self.departures).with_score(self.score) for each in drawn]
