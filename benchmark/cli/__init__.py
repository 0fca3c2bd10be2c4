"""The `switchfl` command. It imports a command and its libraries only to run it, so that `--help` is instant."""

import gc
import importlib
import io
import sys

from ..errors import UserError

COMMANDS = {
    "demo": "play and print a few episodes on a generated map",
    "run": "evaluate a router on a suite; sweep with -m",
    "train": "train a learner on a suite's training split",
    "benchmarl": "train any BenchMARL algorithm and model on a suite",
    "study": "train several methods and seeds, evaluate them, and write a report",
    "compare": "compare two routers on the same episodes",
    "replay": "show one episode as a web page, a GIF and a time-distance diagram",
    "submit": "turn a result into a leaderboard entry",
    "verify": "replay entries and recompute their figures",
    "reproduce": "mark an entry as reproduced, from reruns of its router",
    "leaderboard": "build the leaderboard's tables and page",
    "suites": "list the suites, or regenerate them and check that they are unchanged",
    "reference": "measure the run-alone ceiling",
    "speed": "time every interface against stock Flatland",
}
_HELP = """\
usage: switchfl COMMAND [ARGUMENTS]

A benchmark for learned railway routing.

options:
  -h, --help   show this help; after a command, show that command's
  --version    show the version

commands:
""" + "\n".join(f"  {name:<12} {summary}" for name, summary in COMMANDS.items())


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or arguments[0] in ("-h", "--help"):
        print(_HELP)
        return 0
    if arguments[0] == "--version":
        from importlib import metadata

        print(f"switchfl {metadata.version('switchfl')}")
        return 0
    try:
        if arguments[0] not in COMMANDS:
            raise UserError(f"there is no command {arguments[0]!r}; choose from {', '.join(COMMANDS)}")
        return _run(arguments[0], arguments[1:])
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        from switchfl.scenario import ScenarioError

        if not isinstance(error, UserError | ScenarioError | OSError):
            raise
        print(f"switchfl: {error}", file=sys.stderr)
        return 2


def _run(name: str, arguments: list[str]) -> int:
    from .command_line import CommandLine
    from .help import command_help

    command = importlib.import_module(f"{__package__}.commands.{name}")
    line = CommandLine.parse(command.Options, arguments)
    if "help" not in line.flags:
        return command.main(line)
    print(command_help(line))
    return 0


def program() -> int:
    """`main` for a process of its own."""
    # Numba and Hydra make millions of lasting objects. Collecting among them, on the way in and
    # again on exit, takes a third of a short command's time.
    gc.set_threshold(50_000, 20, 20)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may have letters that the terminal lacks
    try:
        return main()
    finally:
        gc.freeze()
