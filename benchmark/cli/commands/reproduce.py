"""`switchfl reproduce`: mark an entry as reproduced."""

from pathlib import Path

from pydantic import Field

from ...documents import Name
from ...errors import UserError
from ...leaderboard.entry import StoredEntry
from ...leaderboard.reproduction import mark_reproduced
from ...results import open_result
from ...results.folder import result_folder
from ..command_line import CommandLine, CommandOptions


class Options(CommandOptions):
    """usage: switchfl reproduce ENTRY RERUN FRESH_RUN by=NAME

    Mark an entry as reproduced. RERUN is a new result of its router on its suite, and FRESH_RUN one with fresh_seed=N.
    An entry of several training seeds needs such a pair for each, in the order of its seeds.
    """

    paths: list[Path] = Field(default_factory=list)
    by: Name = Field(description="who ran the router again")


def main(line: CommandLine[Options]) -> int:
    options = line.options()
    if not options.paths:
        raise UserError("expected ENTRY RERUN FRESH_RUN; --help explains the command")
    entry, runs = StoredEntry(result_folder(options.paths[0])), list(map(open_result, options.paths[1:]))
    if len(runs) != 2 * len(entry.runs):
        raise UserError(f"expected RERUN FRESH_RUN for each of the entry's {len(entry.runs)} runs, but got {len(runs)}")
    marked = mark_reproduced(entry, runs[::2], runs[1::2], options.by)
    print(
        f"Reproduced: the entry delivers {entry.summary.delivered:.1%}, the rerun {marked.suite.delivered:.1%} "
        f"with {'the same' if marked.identical else 'other'} decisions, and fresh seeds {marked.fresh.delivered:.1%}."
    )
    return 0
