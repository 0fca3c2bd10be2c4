import importlib
import os
import subprocess
import sys
from importlib import metadata, resources

import pytest
import yaml
from runs import refusal, switchfl

from switchfl_benchmark.cli import COMMANDS
from switchfl_benchmark.cli.command_line import CommandLine
from switchfl_benchmark.documents import split_list


def options_of(command):
    return importlib.import_module(f"switchfl_benchmark.cli.commands.{command}").Options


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


def test_a_commands_help_shows_options_as_they_are_typed():
    usage, _, options = switchfl("leaderboard", "--help").out.partition("options:\n")
    assert usage.startswith("usage: switchfl leaderboard")
    assert [line.split()[0] for line in options.splitlines()] == ["check=false"]


def test_a_mistake_exits_with_2():
    code, out, err = switchfl("rnu")
    assert (code, out) == (2, "")
    assert err.startswith("switchfl: there is no command 'rnu'; choose from demo, run")


def test_only_real_options_are_offered():
    assert refusal("compare", "a", "b", "episode=1").endswith("no option 'episode'; choose from episodes")


def test_every_command_has_help_that_needs_neither_torch_nor_flatland():
    code = "import sys, switchfl_benchmark.cli as cli; [cli.main([n, '-h']) for n in cli.COMMANDS]; print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert [line.split()[2] for line in printed if line.startswith("usage: ")] == list(COMMANDS)
    assert not {"torch", "flatland", "matplotlib"} & set(printed[-1].split())


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("train output=x", "no option 'output'; write out= instead"),
        ("benchmarl threads=2", "no option 'threads'; write workers= instead"),
        ("study learner=ippo output=x", "write out= instead"),
        ("demo --policy compare", "--policy is not supported; write router=VALUE"),
        ("demo --episodes 3", "write episodes=VALUE"),
        ("demo --gif-width 400", "write width=VALUE"),
        ("verify --workers=2", "write workers=VALUE"),
        ("verify -m", "-m is not supported; --help lists the options"),
        ("demo random", "write key=value"),
        ("run --cfg job seed=0,1", "shows one job"),
        ("run --cfg job --info", "choose one of --cfg and --info"),
    ],
)
def test_another_spelling_is_told_the_right_one(arguments, advice):
    assert advice in refusal(*arguments.split())


@pytest.mark.parametrize(
    ("typed", "tasks"),
    [
        ("demo", ["demo"]),
        ("a,b", ["a", "b"]),
        ("[a, b]", ["a", "b"]),
        ("2.10,007", ["2.10", "007"]),
        ("Zürich HB,b", ["Zürich HB", "b"]),
        ("['a,b',c]", ["a,b", "c"]),
        ("null", None),
    ],
)
def test_tasks_have_one_grammar(typed, tasks):
    for command in ("run", "train"):
        assert yaml.safe_load(switchfl(command, f"tasks={typed}", "--cfg", "job").out)["tasks"] == tasks
    for command in ("reference", "study"):
        assert CommandLine.parse(options_of(command), [f"tasks={typed}"]).options().tasks == tasks


def test_an_apostrophe_is_no_quote():
    assert split_list("G. 't Hooft, F. O'Brien") == ["G. 't Hooft", "F. O'Brien"]


@pytest.mark.parametrize("command", ["run", "train", "benchmarl"])
def test_a_commands_config_and_its_declaration_agree(command):
    model = options_of(command)
    config = yaml.safe_load((resources.files("switchfl_conf") / f"{command}.yaml").read_text())
    required = {name for name, field in model.model_fields.items() if field.is_required()}
    assert set(model.names()) - required == config.keys() - required - {"defaults", "hydra"}
    for name, field in model.model_fields.items():
        if name not in required and field.default is not None and config[name] is not None:
            assert str(config[name]) == str(field.default)


def test_a_command_leaves_the_process_as_it_was():
    before = list(sys.argv), os.environ.get("HYDRA_FULL_ERROR")
    assert "no option 'sed'" in refusal("run", "sed=1")
    assert (sys.argv, os.environ.get("HYDRA_FULL_ERROR")) == before
