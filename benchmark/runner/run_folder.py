"""The folder of a run in progress. Each finished episode is one file in it, so a kill loses none."""

import contextlib
import hashlib
import itertools
import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from switchfl.support.files import write_atomically

from ..documents import Document, Hash, parse_json, read_limited
from ..documents.archives import Archive, pack
from ..errors import UserError
from ..results.folder import LOG_FILE, MAX_LOG_BYTES, RESULT_FILE, SCENARIO_FILE, StoredResult, log_name
from ..results.schema import EpisodeRecord, Result
from ..suites import FrozenSuite
from .episodes import Played

DEFAULT_ROOT = Path("runs")
ADVICE = "choose another out=, or add overwrite=true"
_INPUTS_FILE = ".inputs.json"


class _InputsFile(Document):
    """It names this machine's paths, so it is no part of the result."""

    digests: list[tuple[Any, Hash]]  # pydantic's `str` refuses a file name that is no UTF-8


class RunFolder:
    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path, self._fingerprint = path, fingerprint
        self._progress = path / f"unfinished-{fingerprint:.16}"
        self._kept_inputs: dict[str, str] = {}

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

    def finished(self) -> StoredResult | None:
        """This very run's result, if the folder has it. Anything else that would be overwritten is an error."""
        if not (self.path / RESULT_FILE).exists():
            taken = [name for name in (LOG_FILE, SCENARIO_FILE) if (self.path / name).exists()]
            if taken and not self._progress.exists():
                raise UserError(f"{self.path} already holds a {taken[0]}; {ADVICE}")
            return None
        try:
            stored = StoredResult(self.path)
            _ = stored.logs
        except UserError as error:
            raise UserError(f"{error}; {ADVICE}") from None
        if stored.result.fingerprint != self._fingerprint:
            raise UserError(f"{self.path} holds the result of another run, or of other code; {ADVICE}")
        return stored

    def inputs(self, finished: bool) -> dict[str, str]:
        """The digests of the files behind the finished result, or behind the unfinished episodes."""
        path = (self.path if finished else self._progress) / _INPUTS_FILE
        return dict(parse_json(_InputsFile, read_limited(path, MAX_LOG_BYTES), path).digests) if path.exists() else {}

    def discard_unfinished(self) -> None:
        shutil.rmtree(self._progress, ignore_errors=True)
        self._kept_inputs = {}

    def unfinished(self) -> dict[int, EpisodeRecord]:
        """The episodes that an interrupted run finished. Failed and damaged ones are left out, to be played again."""
        episodes = {}
        for path in self._progress.glob("*.zip"):
            with contextlib.suppress(UserError, ValueError):
                record = self._read(int(path.stem)).record
                if record.failure is None:
                    episodes[int(path.stem)] = record
        return episodes

    def log(self, number: int) -> bytes:
        return self._read(number).log

    def keep(self, number: int, played: Played, inputs: Mapping[str, str]) -> None:
        if inputs != self._kept_inputs:
            write_atomically(self._progress / _INPUTS_FILE, json.dumps({"digests": list(inputs.items())}).encode())
            self._kept_inputs = dict(inputs)
        members = [("record", played.record.to_json()), ("log", played.log)]
        write_atomically(self._progress / f"{number}.zip", pack(members))

    def write_logs(self, episodes: int, frozen: FrozenSuite) -> str:
        """Write all but the result's own file, which alone marks a finished run. Returns the log's hash."""
        logs = pack((log_name(number), self.log(number)) for number in range(episodes))
        for name in (RESULT_FILE, _INPUTS_FILE):
            (self.path / name).unlink(missing_ok=True)
        write_atomically(self.path / LOG_FILE, logs)
        if (self._progress / _INPUTS_FILE).exists():
            write_atomically(self.path / _INPUTS_FILE, (self._progress / _INPUTS_FILE).read_bytes())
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
