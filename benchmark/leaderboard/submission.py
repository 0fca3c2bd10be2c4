"""Makes an entry from a result, and marks one as reproduced."""

import shutil
import tempfile
from pathlib import Path, PurePath
from typing import Any

from switchfl.utils.files import write_atomically

from ..cli import UserError
from ..results.folder import ENTRY_FILE, LOG_FILE, RESULT_FILE, StoredResult
from ..results.schema import RouterFacts
from ..results.verification import verify_result
from .entry import Entry, Metadata, Reproduction, Rerun, StoredEntry, check_eligible, entry_place


def submit(stored: StoredResult, metadata: Metadata, root: Path, overwrite: bool = False) -> Path:
    """Verify the result and write its entry, which appears whole or not at all."""
    check_eligible(stored)
    folder = root / entry_place(stored, metadata.name)
    if folder.exists() and not overwrite:
        raise UserError(f"{folder} exists; choose another name=, or add overwrite=true")
    verify_result(stored, whole_suite=True)
    public = {"name": metadata.name, "target": PurePath(stored.result.router.target).name}
    router, fields = RouterFacts(**_no_paths(stored.result.router.model_dump()) | public), metadata.model_dump()
    if router.training:
        fields["training_budget"] = metadata.training_budget or router.training.budget
        fields["training_seeds"] = metadata.training_seeds or router.training.seeds
    result = stored.result.model_copy(update={"router": router})

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        draft = Path(scratch, "new")
        write_atomically(draft / ENTRY_FILE, Entry(**fields).to_json())
        write_atomically(draft / RESULT_FILE, result.to_json())
        write_atomically(draft / LOG_FILE, stored.logs.content)
        StoredEntry(draft)
        # A folder cannot replace another in one step. A kill in between leaves the old one under this name.
        replaced = folder.with_name(f".replaced-{folder.name}")
        if overwrite and folder.exists():
            shutil.rmtree(replaced, ignore_errors=True)
            folder.rename(replaced)
        draft.rename(folder)
        shutil.rmtree(replaced, ignore_errors=True)
    return folder


def _no_paths(setting: Any) -> Any:
    """Entries are public, so an absolute path is cut to its last part."""
    if isinstance(setting, dict):
        return {key: _no_paths(value) for key, value in setting.items()}
    if isinstance(setting, list):
        return [_no_paths(value) for value in setting]
    return PurePath(setting).name if isinstance(setting, str) and PurePath(setting).is_absolute() else setting


def mark_reproduced(stored: StoredEntry, rerun: StoredResult, fresh: StoredResult, by: str) -> Reproduction:
    """Record two new runs of the entry's router: one on its suite, and one on that suite's fresh seeds."""
    claim, again, unseen = stored.result, rerun.result, fresh.result
    if again.suite.hash != claim.suite.hash:
        raise UserError(f"{rerun.folder} was not played on {claim.suite.name} v{claim.suite.version}")
    if rerun.folder.resolve() == stored.folder.resolve():
        raise UserError("the rerun is the entry itself; run the router again with `switchfl run`")
    if unseen.suite.fresh_seed is None or not unseen.suite.shipped_recipe or _version(fresh) != _version(stored):
        raise UserError(f"{fresh.folder} was not played on {claim.suite.name} v{claim.suite.version} with fresh_seed=N")
    same_router = (again.router.target, again.router.settings) == (unseen.router.target, unseen.router.settings)
    if not same_router or again.router.observer != claim.router.observer:
        raise UserError("the two runs must be of one router, with the entry's observer")
    stored.verify()
    for run in (rerun, fresh):
        verify_result(run, whole_suite=True)
    if unseen.summary.tasks.keys() != claim.summary.tasks.keys():
        raise UserError(f"partial suite: {fresh.folder} lacks some tasks")
    reproduction = Reproduction(
        by=by,
        log_hash=claim.log_hash,
        identical=all(rerun.logs.read(name, 2**31) == stored.logs.read(name, 2**31) for name in stored.logs.names()),
        suite=Rerun.of(again.summary),
        fresh_seed=unseen.suite.fresh_seed,
        fresh=Rerun.of(unseen.summary),
    )
    reproduction.check(stored)
    write_atomically(
        stored.folder / ENTRY_FILE, stored.entry.model_copy(update={"reproduction": reproduction}).to_json()
    )
    return reproduction


def _version(stored: StoredResult) -> tuple[str, int]:
    return stored.result.suite.name, stored.result.suite.version
