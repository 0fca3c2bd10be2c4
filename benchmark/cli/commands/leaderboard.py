"""`switchfl leaderboard`: build the tables, the page, the plots and the exports."""

from pathlib import Path

from pydantic import Field

from switchfl.support.files import write_atomically

from ...errors import UserError
from ...leaderboard.build import BUILT_BY, build
from ...leaderboard.entry import DEFAULT_ROOT
from ..command_line import CommandLine, CommandOptions, take_paths

_PAGES = ["README.md", "index.html"]


class Options(CommandOptions):
    """usage: switchfl leaderboard [FOLDER] [check=true]

    Build README.md, index.html, results.csv, marl-eval.json and a plot for each suite from the entries in FOLDER,
    which is ./leaderboard by default.
    """

    paths: list[Path] = Field(default_factory=lambda: [DEFAULT_ROOT])
    check: bool = Field(False, description="write nothing, and fail if a built file is not current")


def main(line: CommandLine[Options]) -> int:
    options = line.options()
    (root,) = take_paths(options.paths, "FOLDER")
    files = build(root)
    present = {name: (root / name).read_bytes() for name in files if (root / name).is_file()}
    # Git may check the files out with Windows line ends.
    stale = [name for name, content in files.items() if present.get(name, b"").replace(b"\r\n", b"\n") != content]
    if options.check:
        if stale:
            raise UserError(f"not current in {root}: {', '.join(stale)}; run `switchfl leaderboard` and commit them")
        print(f"The built files in {root} are current.")
        return 0
    for name in sorted(present.keys() & stale):
        # Only the two pages say who built them; the other files are the leaderboard's if those are.
        pages = [name] if name in _PAGES else _PAGES
        if not any(BUILT_BY.encode() in present.get(page, b"") for page in pages):
            raise UserError(f"{root / name} is not the leaderboard's own, so it is left alone; move it away first")
    for name in stale:
        write_atomically(root / name, files[name])
    print(f"Built {', '.join(files)} in {root}")
    return 0
