"""A suite's test scenarios, frozen in one zip file and named by their hashes."""

import hashlib
import json
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from switchfl import Scenario
from switchfl.bridge.files import from_bytes
from switchfl.scenario.file import MAX_UNPACKED_BYTES, to_bytes

from ..documents import Document, Hash, Name, parse_json, read_limited
from ..documents.archives import Archive, pack
from ..errors import UserError
from .task import MAX_EPISODES

Departures = Literal["automatic", "signalled"]
SHIPPED_FOLDER = Path(__file__).with_name("frozen")
_MANIFEST = "manifest.json"
_MAX_BYTES = 2**30


class EpisodeKey(Document):
    """Which episode of a suite this is, and the content hash of its scenario."""

    task: Name
    index: int = Field(ge=0)
    scenario: Hash

    @property
    def label(self) -> str:
        return f"{self.task} #{self.index}"


class Manifest(Document):
    format_version: Literal[1] = 1
    departures: Departures
    episodes: list[EpisodeKey] = Field(min_length=1, max_length=MAX_EPISODES)
    notes: list[str] = Field(default_factory=list, description="what was derived or refused in reading files")


class FrozenSuite:
    """`shipped` says that it comes with the package, so that a result need not hold a copy."""

    def __init__(self, content: bytes, source: object, shipped: bool = False) -> None:
        self.archive, self.shipped = Archive(content, source), shipped
        self.manifest = parse_json(Manifest, self.archive.read(_MANIFEST, MAX_UNPACKED_BYTES), source)
        self._parts: dict[str, tuple[bytes, bytes]] = {}

    @classmethod
    def read(cls, path: Path) -> "FrozenSuite":
        return cls(read_limited(path, _MAX_BYTES), path, shipped=path.parent == SHIPPED_FOLDER)

    @classmethod
    def of(
        cls, departures: Departures, episodes: Iterable[tuple[str, int, Scenario]], notes: list[str]
    ) -> "FrozenSuite":
        """Freeze (task, index, scenario) one at a time. `notes` is read last, so `episodes` may add to it."""

        def members() -> Iterator[tuple[str, bytes]]:
            keys, stored = [], set()
            for task, index, scenario in episodes:
                keys.append(EpisodeKey(task=task, index=index, scenario=scenario.content_hash))
                if scenario.content_hash not in stored:
                    stored.add(scenario.content_hash)
                    yield f"{scenario.content_hash}.json.gz", to_bytes(scenario)
            yield _MANIFEST, Manifest(departures=departures, episodes=keys, notes=notes).to_json()

        return cls(pack(members()), "the suite")

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenSuite, (self.archive.content, self.archive.source, self.shipped)

    @cached_property
    def hash(self) -> str:
        """Covers the departures and every scenario with its place. It must stay the same in every release."""
        episodes = [(key.task, key.index, key.scenario) for key in self.manifest.episodes]
        return hashlib.sha256(json.dumps([self.manifest.departures, episodes]).encode()).hexdigest()

    def scenario(self, key: EpisodeKey) -> Scenario:
        scenario = from_bytes(self.archive.read(f"{key.scenario}.json.gz", MAX_UNPACKED_BYTES))
        if scenario.content_hash != key.scenario:
            raise UserError(f"{self.archive.source}: the scenario of {key.label} does not have its hash")
        return scenario.with_departures(self.manifest.departures)

    def twins(self, keys: Sequence[EpisodeKey]) -> list[int]:
        """A label for each episode, which is equal for those of different tasks that one draw gave.

        They have the same timetable, or the same map at the same index.
        """
        sizes = Counter(key.task for key in keys)
        if len(sizes) == 1:
            return list(range(len(keys)))
        labels: list[int] = []
        known: dict[Hashable, int] = {}
        repeats: Counter[Hashable] = Counter()
        for number, key in enumerate(keys):
            grid, timetable = self._grid_and_timetable(key)
            repeats[key.task, timetable] += 1  # within a task, equal timetables are chance
            marks: list[Hashable] = [(timetable, repeats[key.task, timetable])]
            marks += [(grid, key.index)] * (sizes[key.task] > 1)
            labels.append(next((known[mark] for mark in marks if mark in known), number))
            for mark in marks:
                known.setdefault(mark, labels[-1])
        return labels

    def _grid_and_timetable(self, key: EpisodeKey) -> tuple[bytes, bytes]:
        """A hash of each."""
        if key.scenario not in self._parts:
            scenario = self.scenario(key)
            grid = hashlib.sha256(scenario.grid.tobytes()).digest()
            self._parts[key.scenario] = grid, hashlib.sha256(grid + repr(scenario.trains).encode()).digest()
        return self._parts[key.scenario]
