import pytest
from railways import E, W, classic, draw, train
from runs import refusal

from switchfl import rollout
from switchfl_benchmark.cli import main
from switchfl_benchmark.leaderboard.references import read_references
from switchfl_benchmark.references.ceiling import run_alone

LINE = "╶────────╴"


def test_the_ceiling_ignores_other_trains():
    scenario = draw(LINE, train((0, 1, E), (0, 8), due=9), train((0, 8, W), (0, 1), due=9))
    assert rollout(scenario).score[0] < 1
    assert run_alone(scenario) == (1, 1)


def test_the_ceiling_gives_each_train_its_own_breakdowns():
    trains = [train((0, 1, E), (0, 8), due=9)] * 4
    delivered, score = run_alone(draw(LINE, *trains, horizon=20, breakdowns=[(3, 1, 50), (3, 2, 5)]))
    # One train is 5 ticks late. Another is 11 late at the horizon, with 8 cells to go.
    assert (delivered, score) == (0.75, pytest.approx(1 - (5 + 11 + 8) / (4 * 20)))


def test_the_command_writes_a_file_that_the_leaderboard_reads(tmp_path, capsys):
    out = tmp_path / "references" / "mine.yaml"
    assert main(["reference", "ceiling", "suite=classic", f"out={out}", "workers=1"]) == 0
    ((figures,),) = [reference.suites for reference in read_references(tmp_path)]
    assert figures.delivered == figures.tasks["demo"].delivered > 0.5
    assert figures.tasks["demo"].cpu_seconds > 0
    assert f"{figures.delivered:.3f}" in capsys.readouterr().out
    assert figures.score == pytest.approx(sum(run_alone(scenario)[1] for scenario in classic()) / 10)


def test_part_of_a_suite_has_no_overall_figure(tmp_path):
    out = tmp_path / "references" / "mine.yaml"
    assert main(["reference", "ceiling", "suite=flatland3", "tasks=stage_00", f"out={out}", "workers=1"]) == 0
    (reference,) = read_references(tmp_path)
    assert reference.command == "switchfl reference ceiling suite=flatland3 tasks=stage_00"
    assert (reference.suites[0].delivered, list(reference.suites[0].tasks)) == (None, ["stage_00"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["floor"], "the only one is ceiling"),
        (["ceiling", "tasks=demo"], "needs suite="),
        (["ceiling", "suite=classic", "tasks=dmeo"], "choose from demo"),
        (["ceiling", f"out={__file__}"], "exists already"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause):
    assert cause in refusal("reference", *arguments)
