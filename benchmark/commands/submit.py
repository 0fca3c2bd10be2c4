"""`switchfl submit`: turn a result into a leaderboard entry."""

from pathlib import Path

from pydantic import Field

from ..documents import Name, UserPath, read_yaml, validated
from ..leaderboard.entry import DEFAULT_ROOT, Metadata
from ..leaderboard.submission import submit
from ..options import parse_options, take_paths
from ..results import open_result


class Options(Metadata):
    """usage: switchfl submit RESULT name=NAME [OPTION=VALUE ...]

    Verify a result, and write it as an entry under leaderboard/SUITE/vVERSION/NAME/.
    """

    paths: list[Path] = Field(default_factory=list)
    name: Name | None = Field(None, description="the row's name")  # type: ignore[assignment]  # may be in the file
    metadata: UserPath | None = Field(None, description="a YAML file with any of the options above")
    leaderboard: UserPath = Field(DEFAULT_ROOT, description="the leaderboard's folder")
    overwrite: bool = Field(False, description="replace the entry of this name")


def main(arguments: list[str]) -> int:
    options = parse_options(Options, arguments)
    (path,) = take_paths(options.paths, "RESULT")
    fields = read_yaml(options.metadata) if options.metadata else {}
    fields |= options.model_dump(include=set(Metadata.model_fields), exclude_unset=True)
    metadata = validated(Metadata, fields, options.metadata or "the command line")
    folder = submit(open_result(path), metadata, options.leaderboard, options.overwrite)
    print(f"Verified, and written to {folder}. Rebuild the tables with `switchfl leaderboard`.")
    return 0
