"""Scenarios that people build by hand, and the departures that a scenario carries."""

import dataclasses
import json
import pickle
from fractions import Fraction

import numpy as np
import pytest
from railways import E, busy, draw, train

from switchfl import ASyncSwitchEnv, Scenario, ScenarioError, VectorSwitchEnv, rollout
from switchfl.bridge.files import from_bytes
from switchfl.scenario import Stop, Train
from switchfl.scenario.content import canonical_json
from switchfl.scenario.file import to_bytes

PLAIN = train((0, 0, E), (0, 3))


@pytest.mark.parametrize(
    "loose",
    [
        Train([0, 0, E], [[0, 3, heading] for heading in range(4)], 0, 50, 1, []),
        Train(np.array([0, 0, E]), [(0, 3)], np.int64(0), 50.0),
        Train((0.0, 0.0, E), (0, 3), 0, 50),
    ],
)
def test_a_train_is_accepted_where_its_meaning_is_clear(loose):
    scenario = draw("────", loose)
    assert scenario == draw("────", PLAIN) == Scenario.from_rail_env(scenario.to_rail_env())
    assert rollout(scenario).delivered[0] == 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"trains": [PLAIN._replace(start=(0, 0))]}, r"the start of train 0 must be \(row, column, heading\)"),
        ({"trains": [PLAIN._replace(start=(0.5, 0, E))]}, "the start of train 0 must be a whole number, not 0.5"),
        ({"trains": [PLAIN._replace(start=(0, 0, "E"))]}, "the start of train 0 must be a whole number, not 'E'"),
        ({"trains": [PLAIN._replace(targets=None)]}, "a target of train 0 must be a tuple or a list"),
        ({"trains": [PLAIN._replace(latest_arrival=float("inf"))]}, "latest_arrival of train 0"),
        ({"trains": [PLAIN._replace(stops=[(0, 2, E)])]}, "a stop of train 0 must be a switchfl.scenario.Stop"),
        ({"trains": [PLAIN._replace(stops=[Stop([(0, 1.5)], 0, 9)])]}, "a platform of a stop of train 0"),
        ({"trains": [PLAIN._asdict()]}, "train 0 must be a switchfl.scenario.Train"),
        ({"horizon": 9.5}, "the horizon must be a whole number"),
        ({"level_free": [(0, 1.5)]}, "a level-free cell must be a whole number"),
        ({"grid": [[1025], [1025, 1025]]}, "one length"),
        ({"departures": "signaled"}, "automatic, signalled"),
    ],
)
def test_other_mistakes_are_named(changes, cause):
    with pytest.raises(ScenarioError, match=cause):
        dataclasses.replace(draw("────", PLAIN), **changes)


def stopping():
    stop = Stop(((0, 2, E), (0, 1, E)), 4, 6)
    return draw("────", Train((0, 0, E), ((0, 3, E),), 1, 9, Fraction(2, 3), (stop,)), breakdowns=[(3, 0, 4)])


def test_the_hashed_bytes_stay_as_they_are():
    assert canonical_json(stopping().with_departures("signalled")) == (
        b'{"breakdowns":[[3,0,4]],"cell_codes":[1025,1025,1025,1025],"cell_gaps":[0,1,1,1],"horizon":60,'
        b'"level_free":[],"shape":[1,4],"trains":[{"earliest_departure":1,"latest_arrival":9,"speed":[2,3],'
        b'"start":[0,0,1],"stops":[{"earliest_departure":4,"latest_arrival":6,"platforms":[[0,1,1],[0,2,1]]}],'
        b'"targets":[[0,3,1]]}]}'
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[[3,0,4]]", "[[null,0,4]]", r"breakdowns\[0\]\[0\] must be a whole number .*, not null"),
        ("[[3,0,4]]", "[[3,0]]", r"breakdowns\[0\] must be a list of 3 whole numbers"),
        ("[1,4]", "[1.0,4.0]", r"shape\[0\] must be a whole number .*, not 1.0"),
        ('"latest_arrival":6', '"latest_arrival":"6"', r"trains\[0\].stops\[0\].latest_arrival must be"),
        ('"speed":[2,3],', "", r"trains\[0\].speed' is missing"),
        ("[2,3]", "[2,0]", r"trains\[0\].speed must be"),
        ('"level_free":[]', '"level_free":null', "level_free must be a list, not null"),
    ],
)
def test_an_error_in_the_json_names_its_key(old, new, cause):
    document = json.loads(canonical_json(stopping()).decode().replace(old, new))
    with pytest.raises(ScenarioError, match=cause):
        from_bytes(json.dumps(document | {"format": "switchfl-scenario", "version": 1, "notes": []}).encode())


def test_departures_travel_with_a_scenario_outside_its_hash():
    signalled = busy(0).with_departures("signalled")
    assert signalled == busy(0) and busy(0).departures == "automatic"
    assert from_bytes(to_bytes(signalled)).departures == pickle.loads(pickle.dumps(signalled)).departures == "signalled"


def test_every_interface_plays_a_scenario_under_its_own_departures_unless_told():
    automatic, signalled = busy(0), busy(0).with_departures("signalled")
    assert rollout(signalled) == rollout(automatic, departures="signalled") != rollout(automatic)
    assert rollout(signalled, departures="automatic") == rollout(automatic)
    assert VectorSwitchEnv(signalled).episodes[0].world.signalled_departures
    for given, expected in ((None, "signalled"), ("automatic", "automatic")):
        env = ASyncSwitchEnv(automatic, departures=given)
        env.reset(options={"scenario": signalled})
        assert (env.departures, env.world.signalled_departures) == (expected, expected == "signalled")
    for interface in (rollout, VectorSwitchEnv):
        with pytest.raises(ValueError, match="choose by departures="):
            interface([automatic, signalled])
