"""YAML means what the command line means, and names stay as typed."""

import os
import subprocess
from pathlib import Path

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from runs import COMMAND, refusal, run

from switchfl_benchmark.documents.yaml_files import read_yaml

SUITE = """\
name: 2.50
description:
common: {width: 30, height: 30, cities: 3, episodes: 1, breakdowns: {interval: 1e2, min_duration: 3, max_duration: 3}}
tasks:
  2.1: {trains: 2}
  2.10: {trains: 3}
  007: {trains: 011}
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text(SUITE)


@pytest.mark.parametrize(
    "text",
    [
        "1e-3",
        "1E3",
        "-2.5e+2",
        ".5",
        "1.",
        "1_000",
        "-7",
        "0",
        "010",
        "1:30",
        "0x10",
        "2024-01-31",
        "inf",
        "True",
        "null",
    ],
)
def test_a_value_is_that_of_the_command_line(text):
    Path("value.yaml").write_text(f"key: {text}")
    read, typed = read_yaml(Path("value.yaml"))["key"], OverridesParser.create().parse_override(f"key={text}").value()
    assert (read, type(read)) == (typed, type(typed))


def test_a_router_gets_a_number():
    Path("weighted.py").write_text("def route(observation, mask, weight): return 2 if weight == 0.001 else 9")
    Path("weighted.yaml").write_text("_target_: weighted.route\nweight: 1e-3")
    assert run("out", "router=weighted.yaml").result.router.settings == {"weight": 0.001}


def test_tasks_keep_the_names_typed():
    result = run("all", "suite=mine.yaml", "workers=1").result
    assert result.suite.name == "2.50"
    assert {each.task: each.trains for each in result.episodes} == {"2.1": 2, "2.10": 3, "007": 11}
    assert list(run("some", "suite=mine.yaml", "tasks=[2.10, 007]").result.summary.tasks) == ["2.10", "007"]
    assert list(run("one", "suite=mine.yaml", "tasks=2.10").result.summary.tasks) == ["2.10"]


def test_the_command_line_changes_what_the_file_could():
    Path("plain.yaml").write_text(SUITE.replace("2.1:", "a:"))
    edited = SUITE.replace("cities: 3", "cities: 2, grid_mode: false").replace(
        "2.1: {", "a: {breakdowns: {interval: 5, min_duration: 3, max_duration: 3}, "
    )
    Path("edited.yaml").write_text(edited)
    changes = ["suite.common.cities=2", "suite.common.grid_mode=false", "suite.tasks.a.breakdowns.interval=5"]
    overridden = run("a", "suite=plain.yaml", "workers=1", *changes).result
    assert overridden.suite.hash == run("b", "suite=edited.yaml", "workers=1").result.suite.hash
    assert "every task has its own trains" in refusal("run", "suite=plain.yaml", "suite.common.trains=4")
    assert "no option or field 'citys'" in refusal("run", "suite=plain.yaml", "suite.common.citys=2")


def test_a_name_is_printed_on_a_terminal_that_lacks_its_letters():
    Path("mine.yaml").write_text(SUITE.replace("2.50", "Zürich"), encoding="utf-8")
    command, ascii_only = [*COMMAND, "run", "suite=mine.yaml", "--cfg", "job"], {"PYTHONIOENCODING": "ascii"}
    assert rb"Z\xfcrich" in subprocess.check_output(command, env=os.environ | ascii_only)
