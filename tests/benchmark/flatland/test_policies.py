"""Flatland policies in `switchfl run`, and their results in the other commands."""

import gc
import importlib.util
import json
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import own_policies
import pytest
from flatland.envs.observations import FullEnvObservation
from railways import busy, classic, delayed, tangle
from runs import COMMAND, edited_json, edited_logs, figures, own, refusal, run, switchfl

from switchfl import Scenario
from switchfl.bridge.delays import SeededDelays
from switchfl.bridge.referee import referee
from switchfl.engine.state import Setup, TrainState
from switchfl.scenario import ECML_2026, Breakdown, DepartureDelays
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.flatland import RouterPolicy
from switchfl_benchmark.runner.stock_episode import StockEpisode

needs_extra = pytest.mark.skipif(not importlib.util.find_spec("flatland_baselines"), reason="no reference extra")
FILE = own_policies.__file__


def policy(name):
    return f"router={FILE}:{name}"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def one_episode(tmp_path):
    classic()[0].save(tmp_path / "one.json.gz")
    return "suite=files", f"suite.path={tmp_path / 'one.json.gz'}", "workers=1"


class Wanderer:
    def __init__(self, seed, look=lambda env: None):
        self.rng, self.look = np.random.default_rng(seed), look

    def act_many(self, handles, observations):
        self.look(observations[0])
        return dict(enumerate(self.rng.choice(5, len(handles), p=[0.1, 0.25, 0.25, 0.25, 0.15])))


def test_the_figures_are_those_of_stock_flatland_with_all_its_disruptions():
    scenarios = [busy(0), *map(tangle, range(15))]
    for seed, scenario in enumerate([*scenarios, *(delayed(each, seed) for seed, each in enumerate(scenarios))]):
        episode = StockEpisode(scenario)
        episode.play(Wanderer(seed), FullEnvObservation())
        ours, refereed = episode.outcome(), referee(scenario, episode.train_actions)
        assert (ours.score, ours.delivered, ours.ticks) == (refereed.score, refereed.delivered, refereed.ticks)


def reachable(root):
    """All data that attributes, items and closures lead to."""
    found, waiting = {}, [root]
    while waiting:
        if id(each := waiting.pop()) not in found and not isinstance(each, type | types.ModuleType):
            found[id(each)] = each
            waiting += each.__closure__ or () if isinstance(each, types.FunctionType) else gc.get_referents(each)
    return found.values()


def test_the_env_holds_nothing_of_the_future():
    scenario, seen = delayed(busy(0), 0), []

    def look(env):
        if env._elapsed_steps % 20 == 0:
            held = reachable(env)
            assert not any(isinstance(each, Scenario | Setup | DepartureDelays | SeededDelays) for each in held)
            assert scenario.delays.seed not in [each for each in held if type(each) is int]
            seen.append((env._elapsed_steps, {each for each in held if isinstance(each, Breakdown)}))

    StockEpisode(scenario).play(Wanderer(0, look), FullEnvObservation())
    for tick, known in seen:
        assert all(each.tick <= tick for each in known) and known >= set(scenario.until(tick).breakdowns)
    assert seen[-1][1] > set(scenario.until(seen[-1][0]).breakdowns) > set()  # delays have struck too


def test_a_run_with_delays_and_the_ecml_score_passes_flatlands_referee():
    scenario = delayed(tangle(1), 0)
    scenario.save("delayed.json.gz")
    stored = run("out", policy("Wanders"), "suite=files", "suite.path=delayed.json.gz", "workers=1")
    assert stored.episode(0)[0] == scenario and scenario.score == ECML_2026
    assert "stock Flatland agrees on 1 of them" in switchfl("verify", "out", "referee=flatland").out


def test_a_policy_goes_all_the_way_to_the_direct_track():
    stored = run("first", policy("Wanders"), "workers=1")
    assert (stored.result.router.track, stored.result.router.observer) == ("direct", "flatland (Handles)")
    assert figures(run("again", policy("Wanders"), "workers=2")) == figures(stored) and stored.result.repeatable
    assert figures(run("other", policy("Wanders"), "seed=1", "workers=1")) != figures(stored)
    run("fresh", policy("Wanders"), "fresh_seed=5", "workers=1")
    run("router", "workers=1")
    entry = Path("leaderboard/classic/v1/wanders")
    assert switchfl("submit", "first", "name=wanders").code == switchfl("submit", "router", "name=router").code == 0
    assert "stock Flatland agrees on 10 of them" in switchfl("verify", entry, "referee=flatland", "workers=1").out
    assert "On the 10 episodes" in switchfl("compare", entry, "router").out
    assert switchfl("reproduce", entry, "again", "fresh", "by=someone").code == 0
    assert json.loads((entry / "entry.json").read_text())["reproduction"]["identical"]
    assert switchfl("leaderboard").code == 0
    assert "| 1 | [wanders]" in Path("leaderboard/README.md").read_text("utf-8").partition("Direct track")[2]
    record, shown = stored.result.episodes[3], switchfl("replay", entry, "episode=3", "out=page.html", "gif=false")
    assert f"{record.delivered}/6 delivered, {record.deadlocked} deadlocked" in shown.out
    assert "driven by a Flatland policy" in Path("page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda log: log[:-1], "not as long for each train"),
        (lambda log: b"\x07" + log[1:], "from 0 to 4"),
        (lambda log: bytes(len(log)), "but its log gives"),
        (lambda log: log[:60], "cut short"),
        (lambda log: log * 2, "oversized"),
    ],
)
def test_an_edited_log_is_rejected(one_episode, edit, cause):
    folder = run("out", policy("Wanders"), *one_episode).folder
    with edited_logs(folder) as logs:
        logs["0.choices"] = edit(logs["0.choices"])
    assert cause in refusal("verify", folder)


@pytest.mark.parametrize(
    ("claim", "cause"),
    [({"track": "local"}, "does not belong to the local"), ({"track": "local", "observer": "none"}, "0, 1 and 2")],
)
def test_train_actions_pass_on_no_other_track(one_episode, claim, cause):
    folder = run("out", policy("Wanders"), *one_episode).folder
    with edited_json(folder / "result.json") as result:
        result["router"].update(claim)
    assert cause in refusal("verify", folder)


def test_each_way_to_give_a_builder(one_episode):
    def observer(out, *options):
        return run(out, *options, *one_episode).result.router.observer

    assert observer("default", policy("WantsTrees")) == "flatland (TreeObsForRailEnv)"
    assert observer("named", policy("Faulty"), "router.obs_builder=own_policies.FullEnvObservation").endswith(
        "Observation)"
    )
    assert (
        observer("overruled", policy("Wanders"), "router.obs_builder=own_policies.FullEnvObservation")
        != "flatland (Handles)"
    )
    Path("echo.yaml").write_text(
        "_target_: own_policies.Echo\nobs_builder: {_target_: own_policies.Constant, value: 2}"
    )
    assert (run("config", "router=echo.yaml", *one_episode).episode(0)[2] == 2).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([policy("Echo"), f"router.obs_builder={FILE}:Constant"], "cannot be called to make an observation builder"),
        ([policy("Echo"), f"router.obs_builder={FILE}:Echo"], "no Flatland ObservationBuilder"),
        ([policy("Echo"), f"router.obs_builder={FILE}:Handels"], "there is no obs_builder in own_policies named"),
        ([policy("Echo"), "router.obs_builder=3"], "no Flatland ObservationBuilder"),
        ([policy("Faulty"), "router.hold=3"], "neither hold nor observer"),
        ([own("nearest"), f"router.obs_builder={FILE}:Handles"], "a setting of Flatland policies"),
    ],
)
def test_a_mistaken_setting_gets_one_line(options, cause):
    assert cause in refusal("run", *options)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raises", "raised KeyError: 'lost' (own_policies.py, line"),
        ("exits", "raised SystemExit"),
        ("list", "returned a list, not a dict"),
        ("seven", "gave train 1 the action 7"),
        ("text", "gave train 1 the action 'go'"),
        ("stray", "an action for '0', which is no train's handle"),
        ("ends", "the policy changed the env"),
        ("breaks", "the policy changed the env"),
    ],
)
def test_a_fault_fails_the_episode_which_can_still_be_watched(one_episode, fault, cause):
    stored = run("out", policy("Faulty"), f"router.fault={fault}", *one_episode, code=1)
    assert cause in stored.result.episodes[0].failure and len(stored.episode(0)[2]) >= 20
    assert switchfl("verify", "out").code == switchfl("replay", "out", "gif=false", "diagram=false").code == 0


def test_a_policy_may_play_ahead_on_a_copy(one_episode):
    plain = run("plain", policy("Faulty"), *one_episode)
    assert figures(run("copies", policy("Faulty"), "router.fault=copies", *one_episode)) == figures(plain)


def test_a_router_that_goes_out_and_comes_back_in_plays_the_same_episodes():
    wrapped = ["router=switchfl_benchmark.flatland.RouterPolicy", "router.router=hold", "router.departures=automatic"]
    direct, routed = run("direct", *wrapped, "workers=1"), run("routed", "router=hold", "workers=1")
    assert direct.result.router.observer == "flatland (RouterObservation)"
    for ours, theirs in zip(direct.result.episodes, routed.result.episodes, strict=True):
        assert (ours.delivered, ours.score, ours.delay) == (theirs.delivered, theirs.score, theirs.delay)
    with pytest.raises(UserError, match="a Flatland policy already"):
        RouterPolicy(f"{FILE}:Wanders")


@needs_extra
def test_the_official_heuristic_plays_as_it_does_in_flatland_alone():
    from switchfl_benchmark.flatland.heuristic import DeadlockAvoidanceHeuristics

    records = run("out", "router=official_heuristic", "workers=1").result.episodes
    for scenario, record in zip(classic(), records, strict=True):
        env, heuristic, rewards = scenario.to_rail_env(), DeadlockAvoidanceHeuristics(seed=0), np.zeros(6)
        while not env.dones["__all__"]:
            rewards += list(env.step(heuristic.act_many(list(range(6)), [env] * 6))[1].values())
        assert record.delivered == sum(agent.state == TrainState.DONE for agent in env.agents)
        assert record.score == pytest.approx(
            env.rewards.normalize(*rewards, num_agents=6, max_episode_steps=scenario.horizon)
        )


@needs_extra
def test_matplotlibs_fonts_are_no_part_of_a_router(one_episode, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path / "matplotlib"))
    subprocess.run([*COMMAND, "run", "router=official_heuristic", "out=out", *one_episode], check=True)
    assert [Path(path).name for path, _ in json.loads(Path("out/.inputs.json").read_text())["digests"]] == [
        "heuristic.py"
    ]


def test_the_missing_extra_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("flatland_baselines.") or name.endswith(".heuristic")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "flatland_baselines", None)
    assert "switchfl[reference]" in refusal("run", "router=official_heuristic")
