"""Makes an entry from a result, or from one for each training seed."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePath

from switchfl.support.files import write_atomically

from ..documents import validated, with_texts
from ..errors import UserError
from ..results.folder import ENTRY_FILE, LOG_FILE, RESULT_FILE, StoredResult
from ..results.schema import RouterFacts
from ..results.verification import verify_result
from .curves import CURVES_FILE, read_curves
from .entry import Entry, Metadata, StoredEntry, check_eligible, check_seed, entry_places, read_entry
from .seeds import check_one_method, seed_folder, training_seeds


def submit(
    runs: Sequence[StoredResult], metadata: Metadata, root: Path, overwrite: bool = False, curves: Sequence[Path] = ()
) -> Path:
    """Verify the results and write their entry, which appears whole or not at all."""
    name = metadata.name.strip()
    if not any(letter.isprintable() and not letter.isspace() for letter in name):
        raise UserError("the name is blank; give the row one with name=")
    if curves and len(curves) != len(runs):
        raise UserError(f"curves names {len(curves)} files for {len(runs)} runs; give one for each, in their order")
    for run in runs:
        check_eligible(run)
        check_seed(run)
    check_one_method(runs)
    seeds, folder = training_seeds(runs, metadata.training_seeds), _folder_for(runs[0], name, root)
    if folder.exists() and not overwrite:
        raise UserError(f"{folder} exists; choose another name=, or add overwrite=true")
    carried = list(map(read_curves, curves))
    for run in runs:
        verify_result(run, whole_suite=True)
    budget = metadata.training_budget or _budget(runs)
    fields = metadata.model_dump() | {"name": name, "training_budget": budget, "training_seeds": sorted(seeds)}
    entry = validated(Entry, fields, "the entry")

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        draft = Path(scratch, "new")
        write_atomically(draft / ENTRY_FILE, entry.to_json())
        for number, run in enumerate(runs):
            place = draft / seed_folder(seeds[number]) if len(runs) > 1 else draft
            _write_run(run, name, place)
            if carried:
                write_atomically(place / CURVES_FILE, carried[number])
        StoredEntry(draft)
        _move_in(draft, folder)
    return folder


def _folder_for(run: StoredResult, name: str, root: Path) -> Path:
    """The folder that has the entry of this very name, or else a free one."""
    places = [root / place for place in entry_places(run, name)]
    for place in places:
        if (place / ENTRY_FILE).exists() and read_entry(place).name == name:
            return place
    return next((place for place in places if not (place / ENTRY_FILE).exists()), places[-1])


def _budget(runs: Sequence[StoredResult]) -> str:
    """One seed's. Those of an entry differ only in the time that they happened to take."""
    training = runs[0].result.router.training
    return training.budget + " a seed" * (len(runs) > 1) if training and training.budget else ""


def _write_run(run: StoredResult, name: str, folder: Path) -> None:
    """Entries are public, so an absolute path is cut to its last part."""
    router = run.result.router
    fields = with_texts(router.model_dump(), lambda text: PurePath(text).name if PurePath(text).is_absolute() else text)
    public = RouterFacts(**fields | {"name": name, "target": PurePath(router.target).name})
    write_atomically(folder / RESULT_FILE, run.result.model_copy(update={"router": public}).to_json())
    write_atomically(folder / LOG_FILE, run.logs.content)


def _move_in(draft: Path, folder: Path) -> None:
    # A folder cannot replace another in one step. A kill in between leaves the old one under this name.
    replaced = folder.with_name(f".replaced-{folder.name}")
    if folder.exists():
        shutil.rmtree(replaced, ignore_errors=True)
        folder.rename(replaced)
    draft.rename(folder)
    shutil.rmtree(replaced, ignore_errors=True)
