"""A suite of the user's own scenario files, with one task for each."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from pydantic import Field, PrivateAttr

from switchfl import Scenario, ScenarioError

from ..documents import MAX_NAME, Name, UserPath
from ..errors import UserError, no_such, one_line
from ..progress import progress_bar
from .frozen import EpisodeKey, FrozenSuite
from .heading import Heading
from .scores import ScoreField
from .task import Split


class FileSuite(Heading):
    """The file at `path`, or all files in and below that folder. It has no training split.

    What a file lacks is drawn from `seed` and that file's content. Without `score`, each file keeps its own.
    """

    name: Name = "files"
    seed: int = Field(0, ge=0)
    path: UserPath
    score: ScoreField | None = None  # type: ignore[assignment]  # a generated suite always has one
    _chosen: set[str] | None = PrivateAttr(None)

    @property
    def tasks(self) -> dict[str, Path]:
        path = self.path
        if not path.exists():
            raise UserError(f"{path}: there is no such file or folder")
        root, files = (path, sorted(path.rglob("*"))) if path.is_dir() else (path.parent, [path])
        found = {file.relative_to(root).as_posix(): file for file in files if file.is_file()}
        visible = {name: file for name, file in found.items() if file == path or "/." not in f"/{name}"}
        return {name: file for name, file in visible.items() if self._chosen is None or name in self._chosen}

    def select(self, tasks: Iterable[str] | None) -> Self:
        if tasks is None:
            return self
        selection = self.model_copy()
        selection._chosen = set(tasks)
        if unknown := selection._chosen - self.tasks.keys():
            raise no_such("file", min(unknown), self.tasks)
        return selection

    def episodes_in(self, frozen: FrozenSuite) -> list[EpisodeKey]:
        return frozen.manifest.episodes

    def freeze(self, workers: int | None = None, fresh_seed: int | None = None, split: Split = "test") -> FrozenSuite:
        """Read the files. One that is refused is left out, and the notes say why."""
        if fresh_seed is not None or split != "test":
            option = "fresh_seed" if split == "test" else f"split={split}"
            raise UserError(f"{option} needs a generated suite; files have no recipe to draw new scenarios from")
        notes: list[str] = []
        return FrozenSuite.of(self.departures, self._read(notes), notes)

    def _read(self, notes: list[str]) -> Iterator[tuple[str, int, Scenario]]:
        files, refusals = self.tasks, []
        with progress_bar("reading", len(files), "file") as bar:
            for name, file in files.items():
                try:
                    if len(name) > MAX_NAME or _readable(name) != name:
                        raise ScenarioError(f"a task's name must be at most {MAX_NAME} printable characters")
                    scenario = self._load(file)
                except (ScenarioError, OSError) as error:
                    refusals.append(_readable(f"{name}: refused: {one_line(str(error).removeprefix(f'{file}: '))}"))
                else:
                    notes += [f"{name}: {note}" for note in scenario.notes]
                    yield name, 0, scenario.with_score(self.score or scenario.score)
                bar.update()
        if len(refusals) == len(files):
            raise UserError(
                refusals[0] if len(files) == 1 else f"{self.path} holds no scenario. " + "".join(refusals[:1])
            )
        notes += refusals

    def _load(self, file: Path) -> Scenario:
        scenario = Scenario.load(file)
        if scenario.departures not in ("automatic", self.departures):  # a file that says nothing loads as automatic
            raise ScenarioError(
                f"it was saved with {scenario.departures} departures; add suite.departures={scenario.departures}"
            )
        if not scenario.notes:  # nothing was drawn
            return scenario
        # By what the file says and not by its bytes, which its format and line ends change.
        digest = hashlib.sha256(f"{self.seed} {scenario.content_hash}".encode()).digest()
        return Scenario.load(file, int.from_bytes(digest[:4]))


def _readable(text: str) -> str:
    """Without control characters, or the stand-ins for a file name's bytes that are no UTF-8."""
    return re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "?", text)
