"""What `result.json` holds. `docs/suites.md` explains the figures."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue

from switchfl.engine.state import OUTCOME

from ..documents import Document, Hash, Name
from ..suites.frozen import Departures, EpisodeKey
from ..suites.task import MAX_EPISODES

Count = Annotated[int, Field(ge=0, lt=2**63)]
Text = Annotated[str, Field(max_length=2_000)]
Interval = tuple[float, float]
REPLAYABLE = tuple(OUTCOME.names or ())
"""The figures of an episode that its log determines."""


class TrainingFacts(Document):
    budget: Text = ""
    seeds: list[int] = Field(default_factory=list, max_length=100)
    details: dict[str, JsonValue] = Field(default_factory=dict)


class RouterFacts(Document):
    name: Name
    target: Text
    settings: dict[str, JsonValue]
    track: Literal["local", "global"]
    observer: Name
    training: TrainingFacts | None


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
    fresh_seed: Count | None
    notes: list[str]


class Provenance(Document):
    """`code` is a hash of the sources of the engine and the shipped routers."""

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
        """Ascending order is best first. Rounding keeps the noise of float sums from breaking a tie."""
        return -round(self.delivered, 12), -round(self.score, 12)


class Result(Document):
    """`fingerprint` names the run: its episodes, router and seed. `log_hash` covers `decisions.zip`."""

    format_version: Literal[1] = 1
    suite: SuiteFacts
    router: RouterFacts
    seed: Count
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
