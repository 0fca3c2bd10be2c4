"""`switchfl reproduce`: mark an entry as reproduced."""

from pathlib import Path

from pydantic import Field

from ..documents import Document, Name
from ..leaderboard.entry import StoredEntry
from ..leaderboard.submission import mark_reproduced
from ..options import parse_options, take_paths
from ..results import open_result


class Options(Document):
    """usage: switchfl reproduce ENTRY RERUN FRESH_RUN by=NAME

    Mark an entry as reproduced. RERUN is a new result of its router on its suite, and FRESH_RUN one with fresh_seed=N.
    """

    paths: list[Path] = Field(default_factory=list)
    by: Name = Field(description="who ran the router again")


def main(arguments: list[str]) -> int:
    options = parse_options(Options, arguments)
    entry, rerun, fresh = map(open_result, take_paths(options.paths, "ENTRY", "RERUN", "FRESH_RUN"))
    marked = mark_reproduced(StoredEntry(entry.folder), rerun, fresh, options.by)
    print(
        f"Reproduced: the entry delivers {entry.result.summary.delivered:.1%}, the rerun {marked.suite.delivered:.1%} "
        f"with {'the same' if marked.identical else 'other'} decisions, and fresh seeds {marked.fresh.delivered:.1%}."
    )
    return 0
