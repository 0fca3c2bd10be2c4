"""An entry: `entry.json` and a result's files, in leaderboard/SUITE/vVERSION/NAME/.

An entry of several training seeds has each seed's result in a folder of its own.
"""

import hashlib
import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from ..documents import CommaList, Document, Hash, Name, parse_json, read_limited
from ..errors import UserError
from ..own_code import joint_digest
from ..results.folder import ENTRY_FILE, LOG_FILE, RESULT_FILE, StoredResult, joint_summary, open_result, result_folder
from ..results.schema import UNREPEATABLE, Count, Interval, Summary, Text
from ..results.verification import verify_result
from ..suites import shipped_suite
from .curves import CURVES_FILE, MAX_CURVES_BYTES, read_curves
from .seeds import check_one_method, seed_folder, training_seeds

DEFAULT_ROOT = Path("leaderboard")
_MAX_ENTRY_BYTES = 2**16
_RUN_LIMITS = {RESULT_FILE: 2**22, LOG_FILE: 2**25, CURVES_FILE: MAX_CURVES_BYTES}
Link = Annotated[str, StringConstraints(max_length=500, pattern=r"^https?://[^\x00-\x20\x7f<>\"\\]+$")]


class Metadata(Document):
    """What a submitter says. The result already holds the track, the observer, the versions and the hardware."""

    name: Name = Field(description="the row's name")
    authors: CommaList[Name] = Field(default_factory=list, max_length=50, description="separated by commas")
    description: Text = Field("", description="a sentence or two")
    link: Link | None = Field(None, description="a paper or page, as https://...")
    code: Link | None = Field(None, description="the router's source, as https://...")
    training_budget: Text = Field("", description="what training cost; by default what the router says")
    training_seeds: CommaList[int] = Field(
        default_factory=list, max_length=100, description="one for each run; by default what the routers say"
    )


class Rerun(Document):
    delivered: float
    interval: Interval

    @classmethod
    def of(cls, summary: Summary) -> "Rerun":
        return cls(delivered=summary.delivered, interval=summary.intervals["delivered"])


class Reproduction(Document):
    """Someone ran the router again, on the suite and on fresh seeds. `log_hash` ties that to one entry."""

    by: Name
    log_hash: Hash
    identical: bool
    suite: Rerun
    fresh_seed: Count
    fresh: Rerun

    def check(self, stored: "StoredEntry", strictly: bool = False) -> None:
        """Neither rerun's interval may lie wholly below the entry's.

        A new mark is checked `strictly`, by Newcombe's interval of the difference, as overlapping is a weak test.
        """
        if self.log_hash != stored.log_hash:
            raise UserError("its reproduction is that of another entry")
        claimed = Rerun.of(stored.summary if len(stored.runs) > 1 else stored.runs[0].result.summary)
        for where, rerun in (("the suite", self.suite), ("fresh seeds", self.fresh)):
            margins = (claimed.delivered - claimed.interval[0], rerun.interval[1] - rerun.delivered)
            if claimed.delivered - rerun.delivered > (math.hypot(*margins) if strictly else sum(margins)) + 1e-12:
                raise UserError(
                    f"not reproduced: on {where} the router delivers {rerun.delivered:.1%}, "
                    f"clearly below the entry's {claimed.delivered:.1%}"
                )


class Entry(Metadata):
    """From format 2 on, its runs have seed 0, and it holds one for each of its `training_seeds`."""

    format_version: Literal[1, 2] = 2
    reproduction: Reproduction | None = None


class StoredEntry:
    """Opening one checks its files and their schema. `verify` checks what they say."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.entry = folder, read_entry(folder)
        seeds = self.entry.training_seeds if self.entry.format_version > 1 else []
        names = [seed_folder(seed) for seed in seeds] if len(seeds) > 1 else []
        _check_files(folder, {ENTRY_FILE: _MAX_ENTRY_BYTES} | ({} if names else _RUN_LIMITS), names)
        for name in names:
            _check_files(folder / name, _RUN_LIMITS)
        self.runs = [StoredResult(folder / name) for name in names] or [StoredResult(folder)]
        for run in self.runs:
            check_eligible(run)
        check_one_method(self.runs)

    @cached_property
    def summary(self) -> Summary:
        return joint_summary(self.runs)

    @property
    def log_hash(self) -> str:
        hashes = [run.result.log_hash for run in self.runs]
        return hashes[0] if len(hashes) == 1 else joint_digest(hashes)

    @property
    def curves(self) -> list[Path]:
        return [path for run in self.runs if (path := run.folder / CURVES_FILE).exists()]

    def verify(self) -> None:
        for run in self.runs:
            try:
                verify_result(run, whole_suite=True)
            except UserError as error:
                raise UserError(f"{run.folder.name}: {error}") if len(self.runs) > 1 else error from None
        if self.entry.format_version > 1:
            training_seeds(self.runs, self.entry.training_seeds)
            for run in self.runs:
                check_seed(run)
        for path in self.curves:
            read_curves(path)
        if self.entry.reproduction:
            self.entry.reproduction.check(self)

    def check_place(self) -> None:
        places = entry_places(self.runs[0], self.entry.name)
        if self.folder.resolve().parts[-3:] not in [place.parts for place in places]:
            raise UserError(f"{self.folder}: by its suite and name, this entry belongs in {places[0].as_posix()}")

    def check_tasks(self) -> None:
        """The part of `verify` without which the entry cannot even be shown."""
        for run in self.runs:
            summary, suite = run.result.summary, shipped_suite(run.result.suite.name, run.result.suite.version)
            is_whole = [episode.key for episode in run.result.episodes] == run.frozen.manifest.episodes
            if not is_whole or summary.tasks.keys() != suite.tasks.keys() or "delivered" not in summary.intervals:
                raise UserError(f"{run.folder}: its summary is not that of the whole suite; see `switchfl verify`")


def read_entry(folder: Path) -> Entry:
    return parse_json(Entry, read_limited(folder / ENTRY_FILE, _MAX_ENTRY_BYTES), folder / ENTRY_FILE)


def open_runs(path: Path) -> list[StoredResult]:
    """A result, or every run of an entry."""
    folder = result_folder(path)
    return StoredEntry(folder).runs if (folder / ENTRY_FILE).exists() else [open_result(path)]


def _check_files(folder: Path, limits: Mapping[str, int], folders: Collection[str] = ()) -> None:
    if missing := [name for name in folders if not (folder / name).is_dir()]:
        raise UserError(f"{folder}: it claims a training seed that it does not hold: there is no folder {missing[0]}")
    for path in sorted(folder.iterdir()):
        if path.is_symlink() or not (path.name in limits or path.name in folders or path.name.startswith(".")):
            raise UserError(f"{path}: an entry holds only the plain files {', '.join([*limits, *folders])} here")
        if path.name in limits and path.stat().st_size > limits[path.name]:
            raise UserError(f"{path}: it is oversized; an entry's limit is {limits[path.name]:,} bytes")


def check_seed(stored: StoredResult) -> None:
    """So that no entry is the best of several tries."""
    if not stored.result.repeatable:
        raise UserError(f"{stored.folder} cannot be an entry: {UNREPEATABLE}")
    if seed := stored.result.seed:
        raise UserError(f"{stored.folder} was played with seed={seed}; an entry needs seed=0")


def check_eligible(stored: StoredResult) -> None:
    suite = stored.result.suite
    if suite.split != "test":
        raise UserError(f"{stored.folder} was played on the {suite.split} split; an entry needs split=test")
    if not suite.shipped or suite.fresh_seed is not None:
        raise UserError(
            f"{stored.folder} was played on fresh seeds, a changed suite or one of your own; "
            "an entry needs the test scenarios of a shipped suite"
        )


def entry_places(stored: StoredResult, name: str) -> list[Path]:
    """The usual folder, and the one for a name such as C# when C++ has that already."""
    suite, slug = stored.result.suite, _slug(name)
    names = (slug, f"{slug}-{hashlib.sha256(name.encode()).hexdigest()[:8]}")
    return [Path(_slug(suite.name), f"v{suite.version}", each) for each in names]


def _slug(name: str) -> str:
    """A folder name that every system accepts."""
    letters = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    slug = "-".join(re.findall(r"[a-z0-9_]+", letters.lower()))[:60]
    if slug and letters.isascii():
        return slug
    return f"{slug}-{hashlib.sha256(letters.encode()).hexdigest()[:8]}".strip("-")


def entry_folders(root: Path) -> list[Path]:
    """Every folder below `root` with any file of an entry, so that a broken entry is not passed over."""
    if not root.is_dir():
        raise UserError(f"{root}: there is no such folder")
    folders = {path.parent for path in root.rglob("*") if path.name in (ENTRY_FILE, RESULT_FILE, LOG_FILE)}
    folders -= {folder for folder in folders if folder != root and (folder.parent / ENTRY_FILE).exists()}
    return sorted(folder for folder in folders if not any(part[0] == "." for part in folder.relative_to(root).parts))
