import pytest
from runs import refusal, run

from switchfl.scenario import DEFAULT_SCORE
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.suites import load_suite, suite
from switchfl_benchmark.suites.generation import generate

ONE_TRAIN = {"width": 30, "height": 30, "cities": 3, "trains": 1, "map_seed": 0, "episodes": 5}


def as_drawn(task, split, count):
    return list(generate([(task, task.seeds(split, index)) for index in range(count)], 1))


@pytest.mark.parametrize("split", ["training", "validation"])
def test_no_task_of_a_suite_has_its_test_scenarios_in_another_split(split):
    whole = load_suite({"name": "tiny", "tasks": {"a": ONE_TRAIN, "b": ONE_TRAIN | {"first_seed": 100}}})
    test, draw = (
        {*whole.test_scenarios("a"), *whole.test_scenarios("b")},
        getattr(whole.select(["a"]), f"{split}_scenarios"),
    )
    plain, kept = as_drawn(whole.task("a"), split, 40), draw("a", range(40), 1)
    assert test & set(plain) and not test & set(kept)
    assert [old != new for old, new in zip(plain, kept, strict=True)] == [old in test for old in plain]
    assert draw("a", range(39, 19, -1), 1) == kept[:19:-1]


def test_a_shipped_test_scenario_is_left_out_too(monkeypatch):
    classic = load_suite("classic")
    assert {each.content_hash for each in classic.test_scenarios("demo")} < suite._shipped_hashes()
    first, second = as_drawn(classic.task("demo"), "training", 2)
    assert classic.training_scenarios("demo", range(2), 1) == [first, second]
    monkeypatch.setattr(suite, "_shipped_hashes", lambda: frozenset([first.content_hash]))
    other, same = classic.training_scenarios("demo", range(2), 1)
    assert other != first and same == second


def test_a_shipped_test_scenario_with_another_score_is_left_out_too(monkeypatch):
    mainline, task = load_suite("mainline"), "level_0_008"
    assert {each.content_hash for each in mainline.test_scenarios(task)} < suite._shipped_hashes()
    first, second = mainline.training_scenarios(task, range(2), 1)
    monkeypatch.setattr(suite, "_shipped_hashes", lambda: frozenset([first.content_hash]))
    for score in (mainline.score, DEFAULT_SCORE):
        other, same = mainline.model_copy(update={"score": score}).training_scenarios(task, range(2), 1)
        assert other != first.with_score(score) and same == second.with_score(score)


def test_a_test_split_that_leaves_nothing_is_named():
    full = load_suite(
        {"name": "full", "tasks": {"a": ONE_TRAIN | {"width": 20, "height": 20, "cities": 2, "episodes": 300}}}
    )
    with pytest.raises(UserError, match="none is left for training"):
        full.training_scenarios("a", range(3), 1)


def test_run_plays_the_split_that_it_is_given(tmp_path):
    result = run(tmp_path, "split=validation", "workers=1").result
    expected = load_suite("classic").validation_scenarios("demo", range(10), 1)
    assert [episode.scenario for episode in result.episodes] == [each.content_hash for each in expected]
    assert "a split of its own" in refusal("run", "split=validation", "fresh_seed=1")
