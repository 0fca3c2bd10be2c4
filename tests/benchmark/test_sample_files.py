"""Real Flatland files: each loads as stock Flatland reads it, and plays with every shipped router."""

from importlib import resources

import pytest
import yaml
from saved_envs import SAMPLES, stock_env

from switchfl import Scenario, ScenarioError
from switchfl.bridge.referee import referee
from switchfl.engine.network import network_of
from switchfl.simulation import Simulation
from switchfl_benchmark.routers.interface import Briefing
from switchfl_benchmark.routers.loading import LoadedRouter

pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample files are not here")

REFUSED = {"rl_test1.npy": "bare grid", "scen_position_to_latlon.pkl": "no grid"}
SCENARIOS = sorted(path.name for path in SAMPLES.glob("*") if path.suffix in (".pkl", ".mpk"))
SCENARIOS = [name for name in SCENARIOS if name not in REFUSED]
ROUTERS = {"shortest_path": "automatic", "lookahead": "signalled", "evolved": "signalled", "planner": "signalled"}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_no_scenario_is_refused(name):
    with pytest.raises(ScenarioError, match=f"{name}: it is no scenario.*{REFUSED[name]}"):
        Scenario.load(SAMPLES / name)


@pytest.mark.parametrize("name", [name for name in SCENARIOS if name.startswith("scen_")])
def test_equal_to_what_stock_flatland_loads(name):
    assert Scenario.load(SAMPLES / name, seed=9) == Scenario.from_rail_env(stock_env((SAMPLES / name).read_bytes()))


def test_the_editors_file_equals_the_pickle_made_from_it():
    editor, pickled = (Scenario.load(SAMPLES / f"scen_example_1_scenario.{kind}") for kind in ("json", "pkl"))
    assert editor == pickled


@pytest.mark.parametrize("router_name", ROUTERS)
def test_stock_flatland_agrees_on_every_sample(router_name):
    router = LoadedRouter(yaml.safe_load((resources.files("switchfl_conf") / f"router/{router_name}.yaml").read_text()))
    departures = ROUTERS[router_name]
    for name in SCENARIOS:
        scenario = Scenario.load(SAMPLES / name)
        simulation = Simulation([scenario], departures, router.observer, keep_train_actions=True)
        router.for_episodes([Briefing(name, network_of(scenario), departures, 0)]).play(simulation)
        ours, refereed = simulation.outcome(), referee(scenario, simulation.train_actions)
        assert (refereed.score, refereed.delivered) == (ours.score, ours.delivered), name
        assert ours.delivered > 0, name
