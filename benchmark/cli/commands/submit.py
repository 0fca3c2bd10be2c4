"""`switchfl submit`: turn a result into a leaderboard entry."""

from pathlib import Path

from pydantic import Field

from ...documents import CommaList, Name, UserPath, user_path, validated
from ...documents.yaml_files import read_yaml
from ...errors import UserError
from ...leaderboard.entry import DEFAULT_ROOT, Metadata
from ...leaderboard.submission import submit
from ...results import open_result
from ..command_line import CommandLine, CommandOptions


class Options(Metadata, CommandOptions):
    """usage: switchfl submit RESULT [RESULT ...] name=NAME [OPTION=VALUE ...]

    Verify a result, and write it as an entry under leaderboard/SUITE/vVERSION/NAME/.
    Several results, one for each training seed of one method, make one entry.
    """

    paths: list[Path] = Field(default_factory=list)
    name: Name | None = Field(None, description="the row's name")  # type: ignore[assignment]  # may be in the file
    metadata: UserPath | None = Field(None, description="a YAML file with any of the options above")
    curves: CommaList[str] = Field(
        default_factory=list, description="a training folder or CSV file for each result, separated by commas"
    )
    leaderboard: UserPath = Field(DEFAULT_ROOT, description="the leaderboard's folder")
    overwrite: bool = Field(False, description="replace the entry of this name")


def main(line: CommandLine[Options]) -> int:
    options = line.options()
    if not options.paths:
        raise UserError("expected RESULT, but got 0 paths; --help explains the command")
    fields = read_yaml(options.metadata, texts=Metadata.model_fields) if options.metadata else {}
    fields |= options.model_dump(include=set(Metadata.model_fields), exclude_unset=True)
    metadata = validated(Metadata, fields, options.metadata or "the command line")
    curves = list(map(user_path, options.curves))
    folder = submit(list(map(open_result, options.paths)), metadata, options.leaderboard, options.overwrite, curves)
    print(f"Verified, and written to {folder}. Rebuild the tables with `switchfl leaderboard`.")
    return 0
