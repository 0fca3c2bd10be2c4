"""What `result.json` holds. `docs/suites.md` explains the figures."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from ..documents import Document, Hash, Name
from ..routers.interface import LeaderboardTrack
from ..suites.frozen import Departures, EpisodeKey
from ..suites.task import MAX_EPISODES, Split
from .ranking import rank_key

Count = Annotated[int, Field(ge=0, lt=2**63)]
Text = Annotated[str, Field(max_length=2_000)]
Interval = tuple[float, float]
REPLAYABLE = (
    *("trains", "delivered", "on_time", "deadlocked", "never_departed", "unreachable"),
    *("delay", "score", "ticks", "decisions", "choices", "unforced_stops"),
)
"""The stored figures of an episode that its log determines. A new figure of the engine's does not join them."""
UNREPEATABLE = (
    "the router played an episode differently the second time, so it keeps state between episodes, "
    "reads the clock, or has random numbers that are not seeded from its briefing"
)


class TrainingFacts(Document):
    budget: Text = ""
    seeds: list[int] = Field(default_factory=list, max_length=100)
    details: dict[str, JsonValue] = Field(default_factory=dict)


class RouterFacts(Document):
    """`digest` is a hash of the router's own code, and of the files that it read or that its settings name."""

    name: Name
    target: Text
    settings: dict[str, JsonValue]
    track: LeaderboardTrack
    observer: Name
    training: TrainingFacts | None
    digest: Hash | None = None

    @model_validator(mode="before")
    @classmethod
    def _own_observers_have_their_track(cls, fields: Any) -> Any:
        """Stored results may have them on the global one."""
        match fields:
            case {"track": "global", "observer": str(observer)} if observer.startswith("own ("):
                return fields | {"track": "own"}
        return fields

    @property
    def short_target(self) -> str:
        """The same for `a/b.py:c`, `b:c` and `b.c`."""
        return re.split(r"[/\\]", self.target)[-1].replace(".py:", ".").replace(":", ".")


class SuiteFacts(Document):
    """`shipped` says that the scenarios are a shipped suite's. If not, the result's folder holds them.

    `shipped_recipe` also holds for an unchanged shipped suite on fresh seeds.
    """

    name: Name
    version: Count
    hash: Hash
    departures: Departures
    shipped: bool
    shipped_recipe: bool
    split: Split = "test"
    fresh_seed: Count | None
    notes: list[str]


class Provenance(Document):
    """`code` is a hash of SwitchFL's sources and shipped weights. `rules` are those that the suite names."""

    rules: Count
    code: Hash
    libraries: dict[Name, Name]
    hardware: Text


class EpisodeRecord(EpisodeKey):
    """Counts are of trains, decisions or ticks. A failed episode has a `failure`, and zeros for figures."""

    trains: int = Field(ge=1, lt=2**63)
    delivered: Count = 0
    on_time: Count = 0
    deadlocked: Count = 0
    never_departed: Count = 0
    unreachable: Count = 0
    delay: int = Field(0, gt=-(2**63), lt=2**63)
    score: float = Field(0, ge=-1e9, le=1e9)
    ticks: Count = 0
    decisions: Count = 0
    choices: Count = 0
    unforced_stops: Count = 0
    time_per_decision: float = Field(0, ge=0, le=1e9)
    failure: Annotated[Text, Field(min_length=1)] | None = None

    @classmethod
    def of(cls, key: EpisodeKey, outcome: Any, seconds: float = 0) -> Self:
        figures = {name: outcome[name].item() for name in REPLAYABLE}
        time = float(f"{seconds / max(figures['choices'], 1):.3g}")
        return cls(**figures, **_place(key), time_per_decision=time)

    @classmethod
    def failed(cls, key: EpisodeKey, trains: int, cause: str) -> Self:
        return cls(**_place(key), trains=trains, failure=cause)

    @property
    def key(self) -> EpisodeKey:
        return EpisodeKey(**_place(self))


def _place(key: EpisodeKey) -> dict[str, Any]:
    return {"task": key.task, "index": key.index, "scenario": key.scenario}


class Means(Document):
    """Means over episodes. The first four are shares of an episode's trains, and `delay` is in ticks a train."""

    delivered: float
    on_time: float
    deadlocked: float
    never_departed: float
    score: float
    delay: float
    decisions: float
    unforced_stops: float


class Summary(Means):
    """`intervals` has the 95% interval of each mean and interquartile mean, if there are two episodes or more."""

    delivered_iqm: float
    score_iqm: float
    intervals: dict[str, Interval]
    episodes: Count
    failed: Count
    time_per_decision: float
    tasks: dict[str, Means]

    @property
    def rank_key(self) -> tuple[float, float]:
        return rank_key(self.delivered, self.score)


class Result(Document):
    """`fingerprint` names the run: its episodes, router and seed. `log_hash` covers `decisions.zip`.

    `repeatable` says that the episodes that were played a second time, as a check, came out the same.
    Format 1 holds bootstrap intervals, which are too narrow; `StoredResult.summary` has the right ones.
    """

    format_version: Literal[1, 2] = 2
    suite: SuiteFacts
    router: RouterFacts
    seed: Count
    repeatable: bool = True
    provenance: Provenance
    fingerprint: Hash
    log_hash: Hash
    summary: Summary
    episodes: list[EpisodeRecord] = Field(min_length=1, max_length=MAX_EPISODES)

    def to_json(self) -> bytes:
        """With one line for each episode."""
        head = json.dumps(self.model_dump(mode="json", exclude={"episodes"}), indent=1, ensure_ascii=False)
        lines = ",\n".join(f"  {episode.model_dump_json()}" for episode in self.episodes)
        return f'{head[:-2]},\n "episodes": [\n{lines}\n ]\n}}\n'.encode()
