"""One board for each suite version: its entries by track, and the references beside them."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, get_args

from switchfl.scenario import ECML_2026

from ..results.schema import Result, Summary
from ..results.tables import ranked
from ..routers.interface import LeaderboardTrack
from ..suites import Suite, shipped_suite
from .entry import Entry, StoredEntry, entry_folders
from .references import Reference, SuiteReference, read_references


class Row(NamedTuple):
    """`rank` counts within the track, and the paths are relative to the leaderboard."""

    rank: int
    entry: Entry
    results: list[Result]
    summary: Summary
    folder: str
    curves: list[str]

    @property
    def result(self) -> Result:
        """The first training seed's, for the facts that all share."""
        return self.results[0]


@dataclass(frozen=True)
class Board:
    suite: Suite
    tracks: dict[LeaderboardTrack, list[Row]]
    references: list[tuple[Reference, SuiteReference]]

    @property
    def key(self) -> str:
        return f"{self.suite.name}-v{self.suite.version}"

    @property
    def introduction(self) -> str:
        text = f"{self.suite.description} Departures are {self.suite.departures}."
        if self.suite.score == ECML_2026:
            text += " The score is the competition's, but the scenarios differ, so its results are not comparable."
        return text

    @property
    def rows(self) -> list[Row]:
        """All tracks together, best first."""
        rows = (row for rows in self.tracks.values() for row in rows)
        return sorted(rows, key=lambda row: row.summary.rank_key)


def read_boards(root: Path) -> list[Board]:
    """The figures are taken as the entries state them; `switchfl verify` is what checks them."""
    by_suite = defaultdict(list)
    for folder in entry_folders(root):
        stored = StoredEntry(folder)
        stored.check_place()
        stored.check_tasks()
        suite = stored.runs[0].result.suite
        by_suite[suite.name, suite.version].append(stored)
    references = read_references(root)
    return [
        Board(
            suite=shipped_suite(name, version),
            tracks={track: rows for track in get_args(LeaderboardTrack) if (rows := _rows(entries, track, root))},
            references=[(r, on) for r in references for on in r.suites if (on.suite, on.version) == (name, version)],
        )
        for (name, version), entries in sorted(by_suite.items(), key=lambda item: (item[0][0], -item[0][1]))
    ]


def _rows(entries: list[StoredEntry], track: LeaderboardTrack, root: Path) -> list[Row]:
    ranking = ranked((each.summary, each) for each in entries if each.runs[0].result.router.track == track)
    return [
        Row(
            rank=rank,
            entry=each.entry,
            results=[run.result for run in each.runs],
            summary=each.summary,
            folder=each.folder.relative_to(root).as_posix(),
            curves=[path.relative_to(root).as_posix() for path in each.curves],
        )
        for rank, each in ranking
    ]
