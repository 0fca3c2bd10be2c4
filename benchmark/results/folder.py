"""A result on disk: its figures, the log of its decisions and, unless they ship, its scenarios."""

import hashlib
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

import switchfl
from switchfl import Scenario

from ..documents import parse_json, read_limited, user_path
from ..documents.archives import Archive
from ..errors import UserError
from ..suites import FrozenSuite, shipped_suite
from .schema import Result, Summary
from .statistics import summarise, summarise_seeds

RESULT_FILE, LOG_FILE, SCENARIO_FILE = "result.json", "decisions.zip", "scenarios.zip"
ENTRY_FILE = "entry.json"
MAX_RESULT_BYTES = 64 * 2**20
MAX_LOG_BYTES = 2**30


def log_name(number: int) -> str:
    """The member of the log file that has one byte for each choice of this episode."""
    return f"{number}.choices"


def action_log(train_actions: np.ndarray) -> bytes:
    """The choices of a Flatland policy go train by train, as a train's action seldom changes and so packs well."""
    return train_actions.T.tobytes()


class StoredResult:
    """A result or an entry. Reading it runs no code from it."""

    def __init__(self, folder: Path) -> None:
        self.folder, path = folder, folder / RESULT_FILE
        self.result = parse_json(Result, read_limited(path, MAX_RESULT_BYTES), path)

    @cached_property
    def logs(self) -> Archive:
        path = self.folder / LOG_FILE
        content = read_limited(path, MAX_LOG_BYTES)
        if hashlib.sha256(content).hexdigest() != self.result.log_hash:
            raise UserError(f"{path}: it is damaged or another run's: its hash is not the one in {RESULT_FILE}")
        return Archive(content, path)

    @cached_property
    def frozen(self) -> FrozenSuite:
        """The scenarios that the result claims to have played."""
        facts = self.result.suite
        if facts.shipped:
            frozen = shipped_suite(facts.name, facts.version).freeze()
        else:
            frozen = FrozenSuite.read(self.folder / SCENARIO_FILE)
        if (frozen.hash, frozen.manifest.departures) != (facts.hash, facts.departures):
            raise UserError(
                f"{self.folder}: wrong suite hash or departures: it names {facts.hash:.12} ({facts.departures}), "
                f"but {facts.name} v{facts.version} has {frozen.hash:.12} ({frozen.manifest.departures})"
            )
        return frozen

    @cached_property
    def twins(self) -> list[int]:
        return self.frozen.twins([episode.key for episode in self.result.episodes])

    @cached_property
    def summary(self) -> Summary:
        """The summary as tables show it."""
        if self.result.format_version > 1:
            return self.result.summary
        intervals = summarise(self.result.episodes, self.twins).intervals
        return self.result.summary.model_copy(update={"intervals": intervals})

    def check_rules(self) -> None:
        """A result is bound to the rules of its suite's version, which need not be the newest."""
        facts, rules = self.result.suite, self.result.provenance.rules
        if facts.shipped and rules != (named := shipped_suite(facts.name, facts.version).rules):
            raise UserError(f"{self.folder}: it was played under rules {rules}, but its suite has rules {named}")
        if not 1 <= rules <= switchfl.RULES_VERSION:
            raise UserError(f"{self.folder}: it was played under rules {rules}, which this SwitchFL does not know")

    def episode(self, number: int) -> tuple[Scenario, str, np.ndarray]:
        """The scenario, the departures and the choices of an episode. A failed one's log ends at the failure."""
        episodes = self.result.episodes
        if not 0 <= number < len(episodes):
            raise UserError(f"{self.folder} has the episodes 0 to {len(episodes) - 1}, but no {number}")
        self.check_rules()
        scenario = self.frozen.scenario(episodes[number])
        return scenario, self.result.suite.departures, self.choices(number, scenario)

    def choices(self, number: int, scenario: Scenario) -> np.ndarray:
        """On the direct track they are the trains' actions, ticks x trains."""
        trains = len(scenario.trains)
        # A train meets at most one decision a tick.
        log = np.frombuffer(self.logs.read(log_name(number), trains * scenario.horizon), np.int8)
        if self.result.router.track != "direct":
            return log.copy()
        if len(log) % trains:
            raise UserError(f"{self.folder}: the log of episode {number} is damaged: it is not as long for each train")
        return log.reshape(trains, -1).T.copy()


def joint_summary(runs: Sequence[StoredResult]) -> Summary:
    """Over one run for each training seed, all on the same episodes."""
    if len(runs) == 1:
        return runs[0].summary
    return summarise_seeds([run.result.episodes for run in runs], runs[0].twins)


def result_folder(path: str | os.PathLike[str]) -> Path:
    """One of a result's files stands for its folder."""
    path = user_path(path)
    return path.parent if path.is_file() and path.name in (RESULT_FILE, LOG_FILE, ENTRY_FILE) else path


def open_result(path: str | os.PathLike[str]) -> StoredResult:
    """`path` is the folder of a result or an entry, or a file in it."""
    folder = result_folder(path)
    if (folder / ENTRY_FILE).exists() and (seeds := sorted(folder.glob("seed-*"))):
        raise UserError(f"{path} is an entry of several training seeds; name one of them, such as {seeds[0]}")
    if not (folder / RESULT_FILE).is_file():
        raise UserError(f"{path} is no finished result or entry: it is no folder with a {RESULT_FILE}")
    return StoredResult(folder)
