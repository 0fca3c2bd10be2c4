"""A suite names its score."""

import dataclasses

import pytest
import yaml
from railways import E, draw, tangle, train
from runs import refusal, switchfl

from switchfl import rollout
from switchfl.scenario import DEFAULT_SCORE, ECML_2026, DepartureDelays, Score, Stop
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.references.ceiling import run_alone
from switchfl_benchmark.suites import load_any_suite, load_suite


def first_score(fields):
    frozen = load_any_suite(fields).freeze()
    return frozen.scenario(frozen.manifest.episodes[0]).score


@pytest.mark.parametrize(
    ("named", "score"),
    [
        (None, Score(cancellation_factor=2)),
        ("default", DEFAULT_SCORE),
        ("flatland", DEFAULT_SCORE),
        ("ecml2026", ECML_2026),
        ({"collision_factor": 10}, Score(collision_factor=10)),
    ],
)
def test_files_are_played_under_the_named_score_or_their_own(tmp_path, named, score):
    tangle(1).with_score(Score(cancellation_factor=2)).save(tmp_path / "own")
    fields = {"path": str(tmp_path), "score": named}
    assert first_score(fields) == first_score(load_any_suite(fields).model_dump(mode="json")) == score


def test_every_split_of_a_generated_suite_has_its_score():
    fields = load_suite("classic").model_dump(mode="json") | {"score": "ecml2026", "hash": None}
    fields["tasks"]["demo"]["episodes"] = 1
    suite = load_suite(fields)
    splits = (
        suite.test_scenarios("demo"),
        suite.training_scenarios("demo", [0]),
        suite.validation_scenarios("demo", [0]),
    )
    assert [scenario.score for (scenario,) in splits] == [ECML_2026] * 3


@pytest.mark.parametrize(
    ("named", "cause"),
    [
        ("ecml", "there is no score 'ecml'; choose from default, ecml2026"),
        ([1], "there is no score"),
        ({"collisions": 1}, "no parameter of the score named 'collisions'"),
        ({"collision_factor": -1}, "collision_factor must be a number from 0"),
    ],
)
def test_a_bad_score_is_refused(named, cause):
    with pytest.raises(UserError, match=cause):
        load_any_suite({"path": ".", "score": named})


@pytest.mark.parametrize("plus", ["", "+", "++"])
def test_changing_one_parameter_never_drops_the_others(tmp_path, plus):
    change = f"{plus}suite.score.collision_factor=3"
    assert "write 'suite.score={collision_factor:VALUE}'" in refusal("run", "suite=mainline", change, "--cfg", "job")
    (tmp_path / "own.yaml").write_text("path: .\nscore: {cancellation_factor: 2}")
    shown = yaml.safe_load(switchfl("run", f"suite={tmp_path / 'own.yaml'}", change, "--cfg", "job").out)
    assert Score(**shown["suite"]["score"]) == Score(cancellation_factor=2, collision_factor=3)


def test_the_ceiling_gives_each_train_its_own_delays():
    trains = [train((row, 1, E), (row, 6), due=5, stops=[Stop(((row, 3, E),), 0, 50)]) for row in range(4)]
    apart = draw("╶──────╴\n" * 4, *trains)
    delayed = dataclasses.replace(apart, delays=DepartureDelays(2, 0, 30, seed=5), score=ECML_2026)
    assert run_alone(delayed)[1] == pytest.approx(rollout(delayed).score[0])
    assert run_alone(delayed)[1] < run_alone(apart)[1]
