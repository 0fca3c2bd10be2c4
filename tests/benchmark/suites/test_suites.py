import itertools

import pytest
import railways
from runs import figures, refusal, run, switchfl

from switchfl import Scenario
from switchfl.engine.network import network_of
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.suites import catalogue, generation, load_suite, shipped_suite, shipped_suites

PUBLISHED = {
    ("classic", 1): (10, "8e5117ad5e0df8f7967bc22726d74b7865fbd1513f3d4b11162020efc236c808"),
    ("networks", 1): (400, "0be51bb5223fd181a6861243b6e1d387c45bbb74a930700cd3bafb81b3692dc8"),
    ("flatland3", 1): (150, "2eb9d166038e4e8f516d8543e743d2cff57d2a8728b16203312ba2b669cce8dd"),
    ("mainline", 1): (96, "a8ed1508c45b3bdcd31e9bbd67aa41016f9fea2de8acf3a04bd317603c741adf"),
}
OWN_SUITE = """\
description: Zürich à deux
departures: signalled
common: {width: 25, height: 25, cities: 2, episodes: 2}
tasks:
  Genève: {trains: 2, speeds: [1, 1/3, 0.1], breakdowns: {interval: 30}}
  2: {trains: 3, map_seed: 5}
"""


@pytest.fixture
def scenario_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(generation, "cache_dir", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def test_published_suites_never_change():
    assert {(suite.name, suite.version) for suite in shipped_suites().values()} == PUBLISHED.keys()
    for (name, version), (episodes, suite_hash) in PUBLISHED.items():
        suite = shipped_suite(name, version)
        assert suite.hash == suite.freeze().hash == suite_hash
        assert len(suite.freeze().manifest.episodes) == sum(task.episodes for task in suite.tasks.values()) == episodes


def test_classic_is_the_demo_map():
    assert load_suite("classic").test_scenarios("demo") == railways.classic()


@pytest.mark.parametrize(("name", "task"), [("networks", "small_breakdowns"), ("flatland3", "stage_01")])
def test_recipes_give_the_frozen_scenarios(name, task):
    suite = load_suite(name).select([task])
    assert suite.generate(workers=1, cached=False).manifest.episodes == suite.episodes_in(suite.freeze())
    assert any(scenario.breakdowns for scenario in suite.test_scenarios(task))


def test_the_list_of_suites():
    rows = [line.split()[:5] for line in switchfl("suites").out.splitlines()[2:]]
    assert ["networks", "1", "8", "400", "automatic"] in rows
    assert [row[0] for row in rows] == list(shipped_suites())


def test_regenerating_notices_a_changed_generator(monkeypatch, scenario_cache):
    assert "all 10 scenarios are equal" in switchfl("suites", "classic", "regenerate=true").out
    draw = generation._draw
    monkeypatch.setattr(generation, "_draw", lambda task, seeds: draw(task, seeds)[::-1])
    finished = switchfl("suites", "classic", "regenerate=true")
    assert finished.code == 1
    assert "10 scenarios differ" in finished.out


def test_splits_share_no_seed_and_no_map():
    tasks = load_suite("flatland3").tasks.values()
    splits = [
        [task.seeds(split, index) for task in tasks for index in range(200)]
        for split in ("test", "validation", "training")
    ]
    splits.append([task.fresh_seeds(seed, index) for task in tasks for seed in (0, 2**62) for index in range(10)])
    for one, other in itertools.combinations(splits, 2):
        assert not set(itertools.chain(*one)) & set(itertools.chain(*other))


def test_training_scenarios_share_maps_and_survive_a_damaged_cache(scenario_cache):
    suite = load_suite("flatland3")
    drawn = suite.training_scenarios("stage_00", range(6, 10), workers=1)
    assert len(set(drawn)) == 4
    assert [network_of(scenario) is network_of(drawn[0]) for scenario in drawn] == [True, True, False, False]
    files = sorted(scenario_cache.rglob("*.gz"))
    files[0].write_bytes(files[0].read_bytes()[:-9])
    files[1].unlink()
    assert suite.training_scenarios("stage_00", range(6, 10), workers=1) == drawn
    assert [Scenario.load(file) for file in files] == drawn


def test_the_cache_spares_the_generator_and_need_not_be_writable(scenario_cache, monkeypatch):
    suite = load_suite("classic")
    scenario_cache.write_text("a file in the folder's place")
    drawn = suite.training_scenarios("demo", range(2))
    scenario_cache.unlink()
    assert suite.training_scenarios("demo", range(2)) == drawn
    monkeypatch.delattr(generation, "_draw")
    assert suite.training_scenarios("demo", range(2)) == drawn


def test_parallel_generation_gives_the_same_scenarios():
    suite = load_suite("flatland3").select(["stage_00"])
    assert suite.generate(workers=2, cached=False).manifest.episodes == suite.episodes_in(suite.freeze())


def test_own_suite_as_people_save_it(tmp_path):
    plain, windows = tmp_path / "plain.yaml", tmp_path / "mes réseaux (2), copie" / "été 1.YML"
    plain.write_text(OWN_SUITE, encoding="utf-8")
    windows.parent.mkdir()
    windows.write_text(OWN_SUITE, encoding="utf-8-sig", newline="\r\n")
    stored = run(tmp_path / "a", f"suite={plain}", "workers=1")
    assert [episode.label for episode in stored.result.episodes] == ["Genève #0", "Genève #1", "2 #0", "2 #1"]
    assert figures(run(tmp_path / "résultat [b]", f"suite={windows}", "tasks=[Genève]")) == figures(stored)[:2]
    plain.unlink()
    assert switchfl("verify", stored.folder).code == 0


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("trains: 3", "trians: 3", "no option or field 'trians'; choose from width, height, cities, trains"),
        ("trains: 3", "trains: 99999999", "tasks.2.trains: Input should be less than or equal to 20000"),
        ("  2:", "  Genève:", "line 6 repeats the key 'Genève'"),
        ("1/3", "1/0", "speeds"),
        ("signalled", "by hand", "'automatic' or 'signalled'"),
        ("tasks:", "tasks: [", "no valid YAML"),
        ("Zürich à deux", "!!python/object/apply:os.getcwd []", "no valid YAML"),
        ("width: 25, height: 25", "width: 5, height: 5", "too small"),
    ],
)
def test_a_bad_suite_file_gets_one_line(tmp_path, old, new, cause):
    (tmp_path / "bad.yaml").write_text(OWN_SUITE.replace(old, new), encoding="utf-8")
    assert cause in refusal("run", f"suite={tmp_path / 'bad.yaml'}", f"out={tmp_path / 'out'}", "workers=1")


def test_fresh_seeds_and_changed_suites_are_other_suites(tmp_path):
    frozen = run(tmp_path / "frozen").result.suite
    fresh = [run(tmp_path / name, f"fresh_seed={name[0]}").result.suite for name in ("1a", "1b", "2")]
    changed = run(tmp_path / "changed", "suite.departures=signalled").result.suite
    assert fresh[0].hash == fresh[1].hash
    assert len({frozen.hash, fresh[0].hash, fresh[2].hash, changed.hash}) == 4
    assert [(s.shipped, s.shipped_recipe) for s in (frozen, fresh[0], changed)] == [(1, 1), (0, 1), (0, 0)]


def test_an_old_version_stays_beside_the_new_one(tmp_path, monkeypatch):
    config = (catalogue.CONFIG_FOLDER / "classic.yaml").read_text()
    (tmp_path / "classic_v1.yaml").write_text(config)
    (tmp_path / "classic.yaml").write_text(config.replace("version: 1", "version: 2").replace("trains: 6", "trains: 7"))
    monkeypatch.setattr(catalogue, "CONFIG_FOLDER", tmp_path)
    monkeypatch.setattr(catalogue, "shipped_suites", catalogue.shipped_suites.__wrapped__)
    assert load_suite("classic").version == 2
    assert shipped_suite("classic", 1).freeze().hash == load_suite("classic_v1").hash == PUBLISHED["classic", 1][1]
    with pytest.raises(UserError, match="choose from classic v2, classic v1"):
        shipped_suite("classic", 3)


def test_a_suites_scenarios_carry_its_departures():
    suite = load_suite("flatland3")
    task = next(iter(suite.tasks))
    scenarios = [
        *suite.training_scenarios(task, [0]),
        *suite.validation_scenarios(task, [0]),
        *suite.test_scenarios(task),
    ]
    assert {scenario.departures for scenario in scenarios} == {"signalled"}
    assert load_suite("classic").test_scenarios("demo")[0].departures == "automatic"
