"""Marks an entry as reproduced, from new runs of its router."""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Any

from switchfl.support.files import write_atomically

from ..documents import with_texts
from ..errors import UserError
from ..results.folder import ENTRY_FILE, MAX_LOG_BYTES, StoredResult, joint_summary
from ..results.verification import verify_result
from .entry import Reproduction, Rerun, StoredEntry


def mark_reproduced(
    stored: StoredEntry, reruns: Sequence[StoredResult], fresh_runs: Sequence[StoredResult], by: str
) -> Reproduction:
    """Record two new runs for each of the entry's: one on its suite, and one on that suite's fresh seeds."""
    stored.verify()
    for claim, rerun, fresh in zip(stored.runs, reruns, fresh_runs, strict=True):
        _check_scenarios(claim, rerun, fresh)
        _check_router(claim, rerun, fresh)
    if len({fresh.result.suite.hash for fresh in fresh_runs}) > 1:
        raise UserError("the fresh runs must share one fresh_seed")
    reproduction = Reproduction(
        by=by,
        log_hash=stored.log_hash,
        identical=all(map(_same_decisions, stored.runs, reruns)),
        suite=Rerun.of(joint_summary(reruns)),
        fresh_seed=fresh_runs[0].result.suite.fresh_seed or 0,
        fresh=Rerun.of(joint_summary(fresh_runs)),
    )
    reproduction.check(stored, strictly=True)
    marked = stored.entry.model_copy(update={"reproduction": reproduction})
    write_atomically(stored.folder / ENTRY_FILE, marked.to_json())
    return reproduction


def _check_scenarios(claim: StoredResult, rerun: StoredResult, fresh: StoredResult) -> None:
    suite, unseen = claim.result.suite, fresh.result.suite
    if rerun.result.suite.hash != suite.hash:
        raise UserError(f"{rerun.folder} was not played on {suite.name} v{suite.version}")
    if rerun.folder.resolve() == claim.folder.resolve():
        raise UserError("the rerun is the entry itself; run the router again with `switchfl run`")
    is_its_recipe = unseen.shipped_recipe and (unseen.name, unseen.version) == (suite.name, suite.version)
    if unseen.fresh_seed is None or not is_its_recipe:
        raise UserError(f"{fresh.folder} was not played on {suite.name} v{suite.version} with fresh_seed=N")
    for run in (rerun, fresh):
        verify_result(run, whole_suite=True)
    if fresh.summary.tasks.keys() != claim.summary.tasks.keys():
        raise UserError(f"partial suite: {fresh.folder} lacks some tasks")


def _check_router(claim: StoredResult, rerun: StoredResult, fresh: StoredResult) -> None:
    """Other hardware may change the decisions, and other line ends the digest, but another router changes both."""
    for run in (rerun, fresh):
        for name, value in _identity(claim).items():
            if (found := _identity(run)[name]) != value:
                raise UserError(f"{run.folder} is of another router: its {name} is {found}, and the entry's {value}")
    digest = rerun.result.router.digest
    if digest != fresh.result.router.digest:
        raise UserError(f"{rerun.folder} and {fresh.folder} are of two routers: their code or data differ")
    if not (_same_decisions(claim, rerun) or (digest and digest == claim.result.router.digest)):
        raise UserError(f"{rerun.folder} is of another router: neither its decisions nor its files are the entry's")


def _identity(run: StoredResult) -> dict[str, Any]:
    """Files may lie in other folders, on another system."""
    router = run.result.router
    settings = with_texts(router.settings, lambda text: PureWindowsPath(text).name)
    return {"target": router.short_target, "setting": settings, "observer": router.observer, "seed": run.result.seed}


def _same_decisions(first: StoredResult, second: StoredResult) -> bool:
    """The archives' own bytes depend on the zlib that packed them."""
    names = first.logs.names()
    return all(first.logs.read(name, MAX_LOG_BYTES) == second.logs.read(name, MAX_LOG_BYTES) for name in names)
