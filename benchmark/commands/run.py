"""`switchfl run`: evaluate a router on a suite, or sweep over several."""

import sys

from switchfl.utils.files import write_atomically

from ..hydra_app import launch_sweep
from ..results import Result, open_result
from ..results.tables import csv_row, ranked_by_suite, results_table, tasks_table, to_csv
from ..runner.job import run_job

_MOST_NOTES = 40


def main(arguments: list[str]) -> int:
    reports, sweep_folder = launch_sweep("run", run_job, arguments)
    results = [(open_result(report.folder).result, report.folder) for report in reports if report.folder]
    notes = list(dict.fromkeys(note for result, _ in results for note in _notes(result)))
    for note in notes[:_MOST_NOTES]:
        print(f"Note: {note}")
    if len(notes) > _MOST_NOTES:
        print(f"Note: result.json has {len(notes) - _MOST_NOTES} more notes")
    if len(results) == 1 and len(results[0][0].summary.tasks) > 1:
        print(tasks_table(results[0][0].summary), end="\n\n")
    if results and sweep_folder:
        path = sweep_folder / "results.csv"
        rows = [csv_row(rank, result) | {"folder": str(folder)} for rank, result, folder in ranked_by_suite(results)]
        write_atomically(path, to_csv(rows))
        print(f"Wrote {path}, which names each result's folder.\n")
    elif results:
        print(f"The result is in {results[0][1]}\n")
    if results:
        print(results_table(results), flush=True)
    problems = [report.error for report in reports if report.error]
    problems += [f"{folder}: {_failures(result)}" for result, folder in results if result.summary.failed]
    for problem in problems:
        print(f"switchfl: {problem}", file=sys.stderr)
    return int(bool(problems))


def _notes(result: Result) -> list[str]:
    """Refused files come first, as they are missing from the figures."""
    unreachable = [
        f"{episode.label}: {episode.unreachable} of {episode.trains} trains cannot reach their target, "
        "and count as not delivered"
        for episode in result.episodes
        if episode.unreachable
    ]
    return sorted(unreachable + result.suite.notes, key=lambda note: ": refused: " not in note)


def _failures(result: Result) -> str:
    first = next(episode.failure for episode in result.episodes if episode.failure)
    return f"{result.summary.failed} of {result.summary.episodes} episodes failed, the first because {first}"
