"""`switchfl run`: evaluate a router on a suite, or sweep over several."""

import itertools
import sys
from pathlib import Path

from switchfl.support.files import write_atomically

from ...results import Result, StoredResult, open_result
from ...results.schema import UNREPEATABLE
from ...results.tables import Swept, csv_row, ranked_by_suite, results_table, tasks_table, to_csv
from ...runner.run import RunSettings
from ..command_line import CommandLine, CommandOptions
from ..hydra_app import launch
from ..run_job import run_job

_MOST_NOTES = 40


class Options(RunSettings, CommandOptions):
    """usage: switchfl run [-m] [suite=SUITE] [router=ROUTER] [OPTION=VALUE ...]

    Evaluate a router on a suite. router.KEY=VALUE changes a setting of the router;
    a Flatland policy takes router.obs_builder=MODULE.NAME.
    """

    config_name = "run"
    groups = ("suite", "router")


def main(line: CommandLine[Options]) -> int:
    reports, sweep_folder = launch(line, run_job)
    results = [open_result(report.folder) for report in reports if report.folder]
    if results:
        _print_notes(results)
        _print_tables(results, {report.folder: report.swept for report in reports}, sweep_folder)
    problems = [report.error for report in reports if report.error]
    problems += [f"{stored.folder}: {_failures(stored.result)}" for stored in results if stored.result.summary.failed]
    for problem in problems:
        print(f"switchfl: {problem}", file=sys.stderr)
    return int(bool(problems))


def _print_tables(results: list[StoredResult], swept: Swept, sweep_folder: Path | None) -> None:
    first = results[0]
    if len(results) == 1 and len(first.result.summary.tasks) > 1:
        print(tasks_table(first.result.summary), end="\n\n")
    if sweep_folder:
        ranking = ranked_by_suite(results)
        # A swept `suite`, `router`, `seed` or `split` has its column already.
        rows = [csv_row(rank, each.result, each.summary) | {"folder": str(each.folder)} for rank, each in ranking]
        rows = [row | dict(swept[each.folder]) | row for row, (_, each) in zip(rows, ranking, strict=True)]
        write_atomically(path := _table_path(sweep_folder), to_csv(rows))
        print(f"Wrote {path}, which names each result's folder.\n")
    else:
        print(f"The result is in {first.folder}\n")
    print(results_table(results, swept), flush=True)


def _table_path(folder: Path) -> Path:
    """An earlier sweep's table is replaced, but no other file of that name."""
    paths = (folder / f"results{f'-{number}' * (number > 1)}.csv" for number in itertools.count(1))
    return next(path for path in paths if not path.exists() or path.read_bytes().startswith(b"suite,suite_version,"))


def _print_notes(results: list[StoredResult]) -> None:
    notes = list(dict.fromkeys(note for stored in results for note in _notes(stored.result)))
    for note in notes[:_MOST_NOTES]:
        print(f"Note: {note}")
    if len(notes) > _MOST_NOTES:
        print(f"Note: result.json has {len(notes) - _MOST_NOTES} more notes")


def _notes(result: Result) -> list[str]:
    """Refused files come first, as they are missing from the figures."""
    unreachable = [
        f"{episode.label}: {episode.unreachable} of {episode.trains} trains cannot reach their target, "
        "and count as not delivered"
        for episode in result.episodes
        if episode.unreachable
    ]
    warnings = [] if result.repeatable else [f"{result.router.name}: {UNREPEATABLE}"]
    return warnings + sorted(unreachable + result.suite.notes, key=lambda note: ": refused: " not in note)


def _failures(result: Result) -> str:
    first = next(episode.failure for episode in result.episodes if episode.failure)
    return f"{result.summary.failed} of {result.summary.episodes} episodes failed, the first because {first}"
