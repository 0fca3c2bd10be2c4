"""A training run's folder.

`state.safetensors` alone says how far the run has come, and is replaced in one step. The other
files are made from it, so a kill between two writes leaves nothing that the next run cannot mend.
"""

import sys
from pathlib import Path
from typing import NamedTuple, Self

import filelock
from tqdm import tqdm

from switchfl.support.files import write_atomically

from ..errors import UserError
from ..routers.checkpoint import BEST, Arrays, Checkpoint, Training
from . import curves

STATE, CSV, PLOT = "state.safetensors", "curves.csv", "curves.png"


class Snapshot(NamedTuple):
    """How far a run has come. The budget in `best` is that of the whole run."""

    state: Arrays
    best: Checkpoint
    rows: list[curves.Row]


class RunFolder:
    """Inside a `with` block, no other process trains here."""

    def __init__(self, path: Path, plan: Training) -> None:
        self.path, self.plan = path, plan
        self._lock = filelock.FileLock(path / ".lock")

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:  # A sweeper may try the same settings twice at once.
            self.say(f"waiting for another process, which is training in {self.path}")
            self._lock.acquire()
        for draft in self.path.glob(f".{'[0-9a-f]' * 32}.part"):  # what a kill left of `write_atomically`
            draft.unlink()
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def say(self, line: str) -> None:
        tqdm.write(line, file=sys.stderr)

    def load(self) -> Snapshot | None:
        """The saved snapshot, or None if the run is new. Another run's files are refused, and left alone."""
        advice = "set another out="
        if self._has(BEST):
            advice += f", with warm_start={self.path} to go on from its best"
        if not self._has(STATE):
            if found := [name for name in (BEST, CSV, PLOT) if self._has(name)]:
                raise UserError(f"{self.path} holds {found[0]} but no {STATE} to resume from; {advice}")
            return None
        try:
            saved = Checkpoint.load(self.path / STATE)
        except UserError as error:
            raise UserError(f"{error}; {advice}") from None
        theirs, ours = saved.training.plan(), self.plan.plan()
        if differing := [name for name in ours if ours[name] != theirs[name]]:
            raise UserError(f"{self.path} holds a run that differs in {', '.join(differing)}; {advice}")
        state, best, columns = (_under(part, saved.arrays) for part in ("state/", "best/", "curves/"))
        if not columns:
            raise UserError(f"{saved.source} holds weights, not the state of a run; {advice}")
        self.say(f"resuming {self.path} after iteration {saved.training.budget.iterations}")
        return Snapshot(state, Checkpoint(best, saved.training), curves.as_rows(columns))

    def save(self, snapshot: Snapshot) -> None:
        parts = {"state/": snapshot.state, "best/": snapshot.best.arrays, "curves/": curves.as_columns(snapshot.rows)}
        arrays = {part + name: array for part, named in parts.items() for name, array in named.items()}
        try:
            Checkpoint(arrays, snapshot.best.training).save(self.path / STATE)
            snapshot.best.save(self.path / BEST)
            write_atomically(self.path / CSV, curves.as_csv(snapshot.rows))
        except OSError as error:
            raise UserError(f"cannot save in {self.path}: {error.strerror}; the same command resumes") from None

    def plot(self, snapshot: Snapshot) -> None:
        title = f"{self.plan.learner} on {self.plan.suite}, seed {self.plan.seed}"
        write_atomically(self.path / PLOT, curves.as_png(snapshot.rows, title, snapshot.best.training.iteration))

    def _has(self, name: str) -> bool:
        return (self.path / name).exists()


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
