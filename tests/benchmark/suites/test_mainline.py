import json
import math
from fractions import Fraction

import numpy as np
import pytest
from runs import figures, refusal, run, switchfl
from saved_envs import SAMPLES

from switchfl import rollout
from switchfl.bridge.referee import referee
from switchfl.engine.network import network_of
from switchfl.engine.setup import setup_of
from switchfl.engine.state import UNREACHABLE
from switchfl.scenario import ECML_2026, DepartureDelays
from switchfl.scenario.cells import DIAMOND
from switchfl.simulation import Simulation
from switchfl_benchmark.references.ceiling import run_alone
from switchfl_benchmark.routers.lookahead import lookahead
from switchfl_benchmark.suites import load_suite
from switchfl_benchmark.suites.double_track import double_track_map

SCENE = SAMPLES.parent / "ecml-files" / "scene_sample_initial.json"
SMALL = {"width": 60, "height": 60, "station_spacing": 24, "trains": 7, "lines": 3}
OWN_MAP = """\
departures: signalled
score: ecml2026
common: {map: "maps/my map", episodes: 2}
tasks:
  hourly: {trains: 6, lines: 3, service_interval: 60, delays: {interval: 10}}
"""


def scenarios(count=1, **fields):
    suite = load_suite({"name": "own", "departures": "signalled", "tasks": {"only": SMALL | fields}})
    return suite.training_scenarios("only", range(count))


@pytest.fixture
def railway():
    return double_track_map(60, 60, 24, 1, np.random.RandomState(0))


def editor_scene(railway):
    return {
        "grid": railway.network.grid.tolist(),
        "overpasses": railway.network.level_free,
        "stations": [{"id": id, "r": r, "c": c} for id, cells in enumerate(railway.stations) for r, c in cells],
    }


def own_suite(folder, content, text=OWN_MAP):
    (folder / "maps").mkdir(exist_ok=True)
    (folder / "maps" / "my map").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    (folder / "mine.yaml").write_text(text)
    return folder / "mine.yaml"


@pytest.mark.parametrize("seed", range(20))
def test_generated_maps_have_no_loose_end_and_link_all_stations(seed):
    rng = np.random.RandomState(seed)
    spacing = rng.randint(20, 40)
    railway = double_track_map(*rng.randint(spacing + 6, 130, 2), spacing, 1, rng)
    network, tables = railway.network, railway.network.distance_tables()
    nodes = network.track.nodes[:-1]
    assert np.array_equal((nodes["ahead"] >= 0).sum(axis=1), nodes["exits"])
    assert len(network.level_free) == (network.grid == DIAMOND).sum()
    assert {len(platforms) for platforms in railway.platforms} == {8}
    for platforms in railway.platforms:
        row = tables.to_targets(tuple(sorted(platforms)))
        assert tables.rows[row, list(railway.station_at)].max() < UNREACHABLE


def test_fewer_crossovers_mean_fewer_switches():
    none, some, every = (len(network_of(scenarios(crossover_share=share)[0]).switches) for share in (0, 0.5, 1))
    assert none < some < every


def test_a_lines_trains_run_at_regular_intervals():
    for scenario in scenarios(12, service_interval=50, min_stops=3, max_stops=4, dwell=5, speeds=[1, 0.6]):
        assert len(scenario.trains) == 7
        assert scenario.horizon == 2 * max(train.latest_arrival for train in scenario.trains)
        assert all(0 <= train.earliest_departure < 50 for train in scenario.trains[:3])
        for first, later in zip(scenario.trains, scenario.trains[3:], strict=False):
            assert (later.start, later.targets, later.speed) == (first.start, first.targets, first.speed)
            assert (
                later.earliest_departure - first.earliest_departure == later.latest_arrival - first.latest_arrival == 50
            )
            assert 1 <= len(later.stops) <= 2
            for stop, earlier in zip(later.stops, first.stops, strict=True):
                assert stop == (earlier.platforms, stop.latest_arrival + 5, earlier.latest_arrival + 50)
                assert len(stop.platforms) == 4


def test_the_timetable_allows_the_running_time_times_the_travel_factor():
    (scenario,) = scenarios(min_stops=2, max_stops=2, travel_factor=1.1, speeds=[0.5], service_interval=0)
    for train, record in zip(scenario.trains, setup_of(scenario).trains, strict=True):
        moves = int(setup_of(scenario).timetable.distances[record["target_table"], record["start"]])
        assert (train.earliest_departure, train.latest_arrival) == (0, math.ceil(moves * Fraction(22, 10)))


def test_a_train_alone_serves_every_stop_on_time():
    assert {run_alone(scenario) for scenario in scenarios(10, travel_factor=1.5, speeds=[1, 0.8, 0.5])} == {(1, 1)}


def test_rates_are_task_fields():
    rule = {"interval": 100, "min_duration": 3, "max_duration": 4}
    one, other = scenarios(2, trains=60, breakdowns=rule, delays={"interval": 4, "max_duration": 9})
    assert one.delays == DepartureDelays(0.25, 2, 9, one.delays.seed) != other.delays
    assert {breakdown.duration for breakdown in one.breakdowns} == {4, 5}
    assert len(one.breakdowns) == pytest.approx(60 * one.horizon / 104, rel=0.1)


def test_the_recipe_gives_the_frozen_scenarios():
    suite = load_suite("mainline").select(["level_0_008", "level_4_090"])
    assert suite.generate().manifest.episodes == suite.episodes_in(suite.freeze())


def test_the_splits_have_maps_of_their_own_and_the_competitions_score():
    suite, task = load_suite("mainline"), "level_0_008"
    training = suite.training_scenarios(task, [0, 1, 8])
    fresh = suite.select([task]).freeze(fresh_seed=1)
    others = [*suite.validation_scenarios(task, [0]), fresh.scenario(fresh.manifest.episodes[0])]
    drawn = [*training, *others, *suite.test_scenarios(task)]
    assert network_of(training[0]) is network_of(training[1])
    assert len({scenario.grid.tobytes() for scenario in drawn}) == len(drawn) - 1
    assert {(scenario.score, scenario.departures) for scenario in drawn} == {(ECML_2026, "signalled")}


def test_stock_flatland_agrees():
    (scenario,) = scenarios(
        speeds=[1, 0.8, 0.6], service_interval=10, breakdowns={"interval": 80}, delays={"interval": 4}
    )
    simulation = Simulation(
        [scenario := scenario.with_score(ECML_2026)], "signalled", lookahead().observer, keep_train_actions=True
    )
    lookahead().play(simulation, 0)
    assert referee(scenario, simulation.train_actions).score == pytest.approx(simulation.outcome().score)
    assert simulation.outcome().score < 1


def test_the_recipe_runs_on_a_users_map_in_every_format(tmp_path, railway):
    from_editor = run(
        tmp_path / "a", f"suite={own_suite(tmp_path, editor_scene(railway))}", "router=lookahead", "workers=1"
    )
    (drawn,) = load_suite(tmp_path / "mine.yaml").training_scenarios("hourly", [0])
    assert network_of(drawn) is railway.network
    assert from_editor.result.summary.delivered > 0.8
    drawn.save(tmp_path / "saved")
    listed = OWN_MAP.replace("episodes: 2", f"episodes: 2, stations: {json.dumps(railway.stations)}")
    suite = own_suite(tmp_path, (tmp_path / "saved").read_bytes(), listed)
    assert figures(run(tmp_path / "b", f"suite={suite}", "router=lookahead", "workers=1")) == figures(from_editor)
    (tmp_path / "maps" / "my map").unlink()
    assert switchfl("verify", from_editor.folder).code == 0


def test_an_env_on_a_users_map_gets_all_the_scenarios_that_it_asks_for(tmp_path, railway):
    splits = pytest.importorskip("switchfl_benchmark.torchrl.splits")
    suite = load_suite(own_suite(tmp_path, editor_scene(railway)))
    for split in ("training", "validation"):
        drawn = splits.scenarios_on_one_map(suite, None, split, 10)
        assert len(set(drawn)) == 10
        assert {network_of(scenario) for scenario in drawn} == {railway.network}


@pytest.mark.skipif(not SCENE.exists(), reason="the competition's files are absent")
@pytest.mark.parametrize("name", [SCENE.name, "level_0_scenario_1.pkl"])
def test_the_recipe_runs_on_the_competitions_map(name):
    stations = {}
    for platform in json.loads(SCENE.read_text())["stations"]:
        stations.setdefault(platform["id"], []).append([platform["r"], platform["c"]])
    listed = None if name == SCENE.name else list(stations.values())
    drawn = scenarios(3, map=str(SCENE.with_name(name)), stations=listed, trains=20, lines=20, travel_factor=1.3)
    assert (drawn[0].grid.shape, len(drawn[0].level_free)) == ((120, 150), 35)
    assert all(1 <= len(train.stops) <= 4 for scenario in drawn for train in scenario.trains)
    assert all(run_alone(scenario) == pytest.approx((1, 1), abs=0.001) for scenario in drawn)
    assert rollout(drawn, lookahead()).delivered.sum() > 30


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("lines: 3", "lines: 7", "7 lines need at least as many trains"),
        ("lines: 3,", "", "tasks.hourly.lines: Field required"),
        ("lines: 3", "lines: 3, cities: 4", "no option or field 'cities'"),
        ("lines: 3", "cities: 4", "delays is a field of tasks with `lines`, but this one has Flatland's `cities`"),
        ("lines: 3", "lines: 3, min_stops: 7", "min_stops is above max_stops"),
        ("lines: 3", "lines: 3, min_stops: 30, max_stops: 30", "no route was found that passes 30 stations"),
        ("interval: 10", "interval: 10, min_duration: 6", "min_duration is above max_duration"),
        ("lines: 3", "lines: 3, stations: [[[2, 9]], [[0, 0]]]", "the platform at row 0, column 0 is not on track"),
        ("lines: 3", "lines: 3, stations: [[[2, 9]], [[2, 9]]]", "listed twice"),
        ("lines: 3", "lines: 3, stations: [[[2, 9]]]", "at least two stations"),
        ("my map", "no map", "there is no such file"),
        ("maps/my map", "mine.yaml", "it is no scenario"),
        ('map: "maps/my map"', "width: 30", "too small for a station_spacing of 28"),
        ('map: "maps/my map"', "stations: []", "give its file as `map`"),
        ("service_interval: 60", "service_interval: 90000", "the horizon is"),
    ],
)
def test_a_bad_recipe_gets_one_line(tmp_path, railway, old, new, cause):
    suite = own_suite(tmp_path, editor_scene(railway), OWN_MAP.replace(old, new))
    assert cause in refusal("run", f"suite={suite}", f"out={tmp_path / 'out'}", "workers=1")


def test_a_bad_map_gets_one_line(tmp_path, railway):
    scene = editor_scene(railway)
    scenarios()[0].save(tmp_path / "saved")
    causes = {
        "it names no stations": (tmp_path / "saved").read_bytes(),
        "damaged or no JSON": json.dumps(scene).encode()[:-9],
        "'stations[0].r' is missing": scene | {"stations": [{"id": 1}]},
        "the bridge at (0, 0) is not a crossing": scene | {"overpasses": [[0, 0]]},
        "rows must all have one length": scene | {"grid": [[0], [0, 0]]},
    }
    for cause, content in causes.items():
        assert cause in refusal("run", f"suite={own_suite(tmp_path, content)}", f"out={tmp_path / 'out'}", "workers=1")
