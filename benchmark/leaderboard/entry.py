"""An entry: a result's two files and `entry.json`, in leaderboard/SUITE/vVERSION/NAME/."""

import hashlib
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator

from ..cli import UserError
from ..documents import Document, Hash, Name, parse_json, read_limited
from ..results.folder import ENTRY_FILE, LOG_FILE, RESULT_FILE, StoredResult
from ..results.schema import Count, Interval, Summary, Text
from ..results.verification import verify_result
from ..suites import shipped_suite

DEFAULT_ROOT = Path("leaderboard")
ENTRY_LIMITS = {ENTRY_FILE: 2**16, RESULT_FILE: 2**22, LOG_FILE: 2**25}
Link = Annotated[str, StringConstraints(max_length=500, pattern=r"^https?://[^\x00-\x20\x7f<>\"\\]+$")]


class Metadata(Document):
    """What a submitter says. The result already holds the track, the observer, the versions and the hardware."""

    name: Name = Field(description="the row's name")
    authors: list[Name] = Field(default_factory=list, max_length=50, description="separated by commas")
    description: Text = Field("", description="a sentence or two")
    link: Link | None = Field(None, description="a paper or page, as https://...")
    code: Link | None = Field(None, description="the router's source, as https://...")
    training_budget: Text = Field("", description="what training cost; by default what the router says")
    training_seeds: list[int] = Field(default_factory=list, max_length=100, description="separated by commas")

    @field_validator("authors", "training_seeds", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        if isinstance(value, str | int):
            return [item.strip() for item in str(value).strip("[]").split(",") if item.strip()]
        return value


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

    def check(self, stored: StoredResult) -> None:
        """Neither rerun's interval may lie wholly below the entry's."""
        if self.log_hash != stored.result.log_hash:
            raise UserError("its reproduction is that of another entry")
        claimed = Rerun.of(stored.result.summary)
        for where, rerun in (("the suite", self.suite), ("fresh seeds", self.fresh)):
            if rerun.interval[1] < claimed.interval[0]:
                raise UserError(
                    f"not reproduced: on {where} the router delivers {rerun.delivered:.1%}, "
                    f"clearly below the entry's {claimed.delivered:.1%}"
                )


class Entry(Metadata):
    format_version: Literal[1] = 1
    reproduction: Reproduction | None = None


class StoredEntry(StoredResult):
    """Opening one checks its files and their schema. `verify` checks what they say."""

    def __init__(self, folder: Path) -> None:
        for path in sorted(folder.iterdir()):
            if path.is_symlink() or not (path.name in ENTRY_LIMITS or path.name.startswith(".")):
                raise UserError(f"{path}: an entry holds only the plain files {', '.join(ENTRY_LIMITS)}")
            if path.name in ENTRY_LIMITS and path.stat().st_size > ENTRY_LIMITS[path.name]:
                raise UserError(f"{path}: it is oversized; an entry's limit is {ENTRY_LIMITS[path.name]:,} bytes")
        super().__init__(folder)
        self.entry = parse_json(Entry, read_limited(folder / ENTRY_FILE, ENTRY_LIMITS[ENTRY_FILE]), folder / ENTRY_FILE)
        check_eligible(self)

    def verify(self) -> None:
        verify_result(self, whole_suite=True)
        if self.entry.reproduction:
            self.entry.reproduction.check(self)

    def check_place(self) -> None:
        place = entry_place(self, self.entry.name)
        if self.folder.resolve().parts[-3:] != place.parts:
            raise UserError(f"{self.folder}: by its suite and name, this entry belongs in {place.as_posix()}")

    def check_tasks(self) -> None:
        """The part of `verify` without which the entry cannot even be shown."""
        summary, suite = self.result.summary, shipped_suite(self.result.suite.name, self.result.suite.version)
        if summary.tasks.keys() != suite.tasks.keys() or "delivered" not in summary.intervals:
            raise UserError(f"{self.folder}: its summary is not that of the whole suite; see `switchfl verify`")


def check_eligible(stored: StoredResult) -> None:
    suite = stored.result.suite
    if not suite.shipped or suite.fresh_seed is not None:
        raise UserError(
            f"{stored.folder} was played on fresh seeds, a changed suite or one of your own; "
            "an entry needs the test scenarios of a shipped suite"
        )


def entry_place(stored: StoredResult, name: str) -> Path:
    suite = stored.result.suite
    return Path(_slug(suite.name), f"v{suite.version}", _slug(name))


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
    folders = {path.parent for path in root.rglob("*") if path.name in ENTRY_LIMITS}
    return sorted(folder for folder in folders if not any(part[0] == "." for part in folder.relative_to(root).parts))
