import subprocess
import sys
from importlib import metadata

import pytest
from runs import refusal, switchfl

from switchfl_benchmark.cli import COMMANDS, main


def test_the_version():
    assert switchfl("--version") == (0, f"switchfl {metadata.version('switchfl')}\n", "")


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_and_version_import_no_library(flag):
    code = f"import sys, switchfl_benchmark.cli as cli; cli.main([{flag!r}]); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "numba", "hydra", "pydantic"} & set(printed.splitlines()[-1].split())


def test_help_lists_every_command():
    listed = switchfl("--help").out.partition("commands:\n")[2]
    assert [line.split()[0] for line in listed.splitlines()] == list(COMMANDS)


def test_a_commands_help_shows_options_as_they_are_typed(capsys):
    with pytest.raises(SystemExit):
        main(["leaderboard", "--help"])
    usage, _, options = capsys.readouterr().out.partition("options:\n")
    assert usage.startswith("usage: switchfl leaderboard")
    assert [line.split()[0] for line in options.splitlines()] == ["check=false"]


def test_a_mistake_exits_with_2():
    code, out, err = switchfl("rnu")
    assert (code, out) == (2, "")
    assert err.startswith("switchfl: there is no command 'rnu'; choose from demo, run")


def test_only_real_options_are_offered():
    assert refusal("compare", "a", "b", "episode=1").endswith("no option 'episode'; choose from episodes")
