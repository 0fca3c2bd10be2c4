"""The folder of a run in progress. Each finished episode is one file in it, so a kill loses none."""

import contextlib
import hashlib
import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from switchfl.utils.files import write_atomically

from ..archives import Archive, pack
from ..cli import UserError
from ..documents import parse_json, read_limited
from ..results.folder import LOG_FILE, MAX_LOG_BYTES, RESULT_FILE, SCENARIO_FILE, StoredResult, log_name
from ..results.schema import EpisodeRecord, Result
from ..suites import FrozenSuite
from .episodes import Played

DEFAULT_ROOT = Path("runs")


class RunFolder:
    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path, self._fingerprint = path, fingerprint
        self._progress = path / f"unfinished-{fingerprint:.16}"

    @classmethod
    @contextlib.contextmanager
    def claim(cls, out: Path | None, label: str, fingerprint: str) -> Iterator["RunFolder"]:
        """Lock `out`, or else the first of runs/LABEL-1, -2, ... that is neither finished nor in use."""
        for path in [out] if out else (DEFAULT_ROOT / f"{label}-{number}" for number in itertools.count(1)):
            if not out and (path / RESULT_FILE).exists():
                continue
            path.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(path / ".lock", blocking=False)
            try:
                lock.acquire()
            except filelock.Timeout:
                continue
            try:
                yield cls(path, fingerprint)
            finally:
                lock.release()
            return
        raise UserError(f"another run is writing to {out}; wait for it, or choose another out=")

    def finished(self) -> Result | None:
        """This very run's result, if the folder has it. Anything else that would be overwritten is an error."""
        advice = "choose another out=, or add overwrite=true"
        if not (self.path / RESULT_FILE).exists():
            taken = [name for name in (LOG_FILE, SCENARIO_FILE) if (self.path / name).exists()]
            if taken and not self._progress.exists():
                raise UserError(f"{self.path} already holds a {taken[0]}; {advice}")
            return None
        try:
            stored = StoredResult(self.path)
            _ = stored.logs
        except UserError as error:
            raise UserError(f"{error}; {advice}") from None
        if stored.result.fingerprint != self._fingerprint:
            raise UserError(f"{self.path} holds the result of another run, or of other code; {advice}")
        shutil.rmtree(self._progress, ignore_errors=True)
        return stored.result

    def resume(self) -> dict[int, EpisodeRecord]:
        """The episodes that an earlier sitting finished. Failed and damaged ones are played again."""
        records = {}
        for path in self._progress.glob("*.zip"):
            with contextlib.suppress(UserError, ValueError):
                record = self._read(int(path.stem)).record
                if record.failure is None:
                    records[int(path.stem)] = record
        return records

    def keep(self, number: int, played: Played) -> None:
        members = [("record", played.record.to_json()), ("log", played.log)]
        write_atomically(self._progress / f"{number}.zip", pack(members))

    def write_logs(self, episodes: int, frozen: FrozenSuite) -> str:
        """Write all but the result's own file, which alone marks a finished run. Returns the log's hash."""
        logs = pack((log_name(number), self._read(number).log) for number in range(episodes))
        (self.path / RESULT_FILE).unlink(missing_ok=True)
        write_atomically(self.path / LOG_FILE, logs)
        if not frozen.shipped:
            write_atomically(self.path / SCENARIO_FILE, frozen.archive.content)
        return hashlib.sha256(logs).hexdigest()

    def finish(self, result: Result) -> None:
        write_atomically(self.path / RESULT_FILE, result.to_json())
        shutil.rmtree(self._progress)

    def _read(self, number: int) -> Played:
        path = self._progress / f"{number}.zip"
        archive = Archive(read_limited(path, MAX_LOG_BYTES), path)
        record = parse_json(EpisodeRecord, archive.read("record", MAX_LOG_BYTES), path)
        return Played(record, archive.read("log", 2 * MAX_LOG_BYTES))
