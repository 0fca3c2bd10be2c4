"""The native format, and what every reader refuses."""

import dataclasses
import gzip
import io
import json
import os
import pickle
import random
import re
import tracemalloc

import cloudpickle
import msgpack
import numpy as np
import pytest
from flatland.envs.malfunction_effects_generators import ConditionalMalfunctionEffectsGenerator
from flatland.envs.malfunction_generators import MalfunctionProcessData
from railways import E, busy, draw, tangle, train
from saved_envs import LINE, current_pickle, current_state, editor_json, legacy_msgpack, legacy_state, state_of

from switchfl import Scenario, ScenarioError, rollout
from switchfl.bridge import files, inert, saved_trains
from switchfl.bridge.files import from_bytes
from switchfl.scenario.content import canonical_json
from switchfl.scenario.file import to_bytes

FUZZ_ROUNDS = int(os.environ.get("SWITCHFL_FUZZ_ROUNDS", 250))


def native(**changes):
    return gzip.compress(json.dumps(json.loads(gzip.decompress(to_bytes(tangle(1)))) | changes).encode())


def saved(**changes):
    return pickle.dumps(current_state() | changes)


def legacy(**changes):
    return pickle.dumps(legacy_state() | changes)


def test_round_trip_with_notes(tmp_path):
    for scenario in (dataclasses.replace(busy(0), notes=("é",)), *map(tangle, range(10))):
        scenario.save(tmp_path / "a b" / "é.json.gz")
        loaded = Scenario.load(tmp_path / "a b" / "é.json.gz")
        assert (loaded, loaded.notes) == (scenario, scenario.notes)
        assert from_bytes(gzip.decompress(to_bytes(scenario))) == scenario


def test_the_hashed_bytes_never_change():
    scenario = draw("╶╴", train((0, 0, E), (0, 1), speed=0.5)._replace(targets=((0, 1, E),)), breakdowns=[(3, 0, 2)])
    assert canonical_json(scenario) == (
        b'{"breakdowns":[[3,0,2]],"cell_codes":[4,256],"cell_gaps":[0,1],"horizon":60,"level_free":[],"shape":[1,2],'
        b'"trains":[{"earliest_departure":0,"latest_arrival":50,"speed":[1,2],"start":[0,0,1],"stops":[],'
        b'"targets":[[0,1,1]]}]}'
    )


def npy():
    file = io.BytesIO()
    np.save(file, LINE)
    return file.getvalue()


def with_agent(count=1, **changes):
    return saved(agents=[current_state()["agents"][0]._replace(**changes)] * count)


def endless_effects():
    effect = {"cls": "flatland.core.effects_generator.MultiEffectsGeneratorWrapped", "specs": {}}
    effect["specs"]["args"] = [effect, effect]
    return saved(effects_generator=effect)


def doubled_tuple_as_a_key():
    """Python's own unpickler would hash 2^60 tuples."""
    return b"\x80\x04}K\x01" + b"q\x00h\x00\x86" * 60 + b"Ns."


def huge_array():
    content = pickle.dumps({"grid": np.zeros((251, 251), np.uint8)}, 4)
    return content.replace(b"K\xfbK\xfb", b"J\x00\x00\x00\x7f" * 2)


REFUSALS = {
    "empty": (lambda: b"", "empty"),
    "text": (lambda: b"row,column\n", "no format"),
    "bare grid": (npy, "bare grid"),
    "other pickle": (lambda: pickle.dumps({(1, 2): 3.0}), "no grid"),
    "other json": (lambda: b'{"a": 1}', "no grid"),
    "cut pickle": (lambda: current_pickle()[:-99], "cut short"),
    "cut msgpack": (lambda: legacy_msgpack()[:-9], "cut short"),
    "cut native": (lambda: native()[:-4], "cut short"),
    "future version": (lambda: native(version=3), "format version 3"),
    "odd cell": (lambda: legacy(grid=[[*LINE[0], 7]]), r"cell \(0, 8\) has code 7"),
    "cell past 16 bits": (lambda: legacy(grid=[[*LINE[0], 2**16 + 1025]]), "standard cells"),
    "ragged grid": (lambda: legacy(grid=[LINE[0], [0]]), "one length"),
    "no trains": (lambda: legacy(agents_static=[]), "no trains"),
    "target off the track": (lambda: legacy(agents_static=[[(0, 1), E, (-1, 2)]]), "no target"),
    "other class": (lambda: saved(extra=range(3)), "builtins.range.*allow-list"),
    "conditional breakdowns": (
        lambda: saved(effects_generator=ConditionalMalfunctionEffectsGenerator(0.1, 1, 2).__getstate__()),
        "ConditionalMalfunctionEffectsGenerator",
    ),
    "random position": (lambda: saved(np_random_state=("MT19937", (1,) * 624, 10**6, 0, 0.0)), "random state"),
    "wide grid": (lambda: legacy(grid=[[0] * 50_000] * 50_000), "50000x50000.*2,000"),
    "wide native grid": (lambda: native(shape=[10**6, 10**6]), "2,000"),
    "many trains": (lambda: with_agent(20_001), "20,001 trains"),
    "long horizon": (lambda: saved(max_episode_steps=10**12), "horizon.*100,000"),
    "many breakdowns": (
        lambda: saved(
            agents=current_state()["agents"] * 20,
            effects_generator=None,
            malfunction=MalfunctionProcessData(9.0, 0, 0),
            max_episode_steps=10**5,
        ),
        "limit of 2,000,000 breakdowns",
    ),
    "endless effects": (endless_effects, "16 effects"),
    "huge memo": (lambda: b"\x80\x04Nr\xff\xff\xff\x7f.", "no grid"),
    "huge bytes": (lambda: b"\x80\x04B\xff\xff\xff\x7f.", "cut short"),
    "huge array": (huge_array, "damaged"),
    "huge msgpack list": (lambda: b"\x81\xa4grid\xdd\x7f\xff\xff\xff", "max_array_len"),
    "doubled tuple": (doubled_tuple_as_a_key, "no grid"),
    "deep msgpack": (lambda: b"\x81\xa4grid" + b"\x91" * 10**5, "damaged"),
    "deep json": (lambda: b'{"grid":' + b"[" * 10**5, "damaged"),
    "gzip bomb": (lambda: gzip.compress(b" " * 2**24) * 100, "unpacks to more"),
    "json bomb": (lambda: gzip.compress(b"[" + b"[]," * 6 * 10**6), "JSON values"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refused_in_one_line_before_the_memory_is_taken(tmp_path, case):
    make, cause = REFUSALS[case]
    path = tmp_path / "x.pkl"
    path.write_bytes(make())
    tracemalloc.start()
    try:
        with pytest.raises(ScenarioError) as refusal:
            Scenario.load(path)
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
    named, _, line = str(refusal.value).partition(": ")
    assert named == str(path) and "\n" not in line and len(line) < 300
    assert re.search(cause, line), line


@pytest.mark.parametrize(
    ("module", "limit", "make"),
    [
        (files, "MAX_FILE_BYTES", current_pickle),
        (inert, "MAX_PICKLE_INSTRUCTIONS", current_pickle),
        (inert, "MAX_MSGPACK_VALUES", legacy_msgpack),
    ],
)
def test_limits_on_the_file_itself(tmp_path, monkeypatch, module, limit, make):
    (tmp_path / "a").write_bytes(make())
    monkeypatch.setattr(module, limit, 20)
    with pytest.raises(ScenarioError, match="limit of 20 "):
        Scenario.load(tmp_path / "a")


def test_a_list_that_many_trains_share_counts_for_each(monkeypatch):
    monkeypatch.setattr(saved_trains, "_MAX_WAYPOINTS", 1000)
    start, (platform, *_), target = current_state()["agents"][0].waypoints
    waypoints = [start, [platform] * 100, target]
    assert len(from_bytes(with_agent(9, waypoints=waypoints)).trains) == 9
    with pytest.raises(ScenarioError, match="platforms in all"):
        from_bytes(with_agent(11, waypoints=waypoints))


def test_breakdowns_are_whole_numbers():
    plain = draw("────", train((0, 0, E), (0, 3)))
    from_numpy = dataclasses.replace(plain, breakdowns=np.array([[3, 0, 2]]))
    assert from_bytes(to_bytes(from_numpy)).breakdowns[0].duration == 2
    with pytest.raises(ScenarioError, match="three whole numbers"):
        dataclasses.replace(plain, breakdowns=[(3.5, 0, 2)])


def test_no_code_is_run(tmp_path, monkeypatch):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "imported_effect.py").write_text(f"import os; os.mkdir({str(tmp_path / 'ran')!r})")
    monkeypatch.syspath_prepend(tmp_path)
    foreign = {"cls": "imported_effect.Effect"}
    wrapped = {"cls": "flatland.core.effects_generator.MultiEffectsGeneratorWrapped", "specs": {"args": [foreign]}}
    for content in (saved(extra=MakesAFolder()), saved(effects_generator=foreign), saved(effects_generator=wrapped)):
        with pytest.raises(ScenarioError, match="allow-list"):
            from_bytes(content)
    smuggled = msgpack.packb(
        legacy_state() | {"x": {b"nd": True, b"kind": b"O", b"data": pickle.dumps(MakesAFolder())}}
    )
    assert from_bytes(smuggled) == from_bytes(legacy_msgpack())
    assert not (tmp_path / "ran").exists()
    msgpack.unpackb(smuggled)  # as Flatland leaves it
    assert (tmp_path / "ran").exists()


_ODD_VALUES = [None, -1, 0, 3, 2**31, -(2**63), 2**64 - 1, 0.5, 1e300, float("nan"), True, "", "x", [], [[]], [0], {}]


def _with_bytes_changed(content, rng):
    changed = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at, source = rng.randrange(len(changed)), rng.randrange(len(content))
        changed[at : at + rng.choice([0, 1, 1, 1, 5])] = rng.choice([rng.randbytes(1), content[source : source + 4]])
    return bytes(changed)


def _with_a_value_changed(value, rng):
    if isinstance(value, dict) and value and rng.random() < 0.95:
        key = rng.choice(list(value))
        return {**value, key: _with_a_value_changed(value[key], rng)}
    if isinstance(value, list | tuple) and value and rng.random() < 0.85:
        items, index = list(value), rng.randrange(len(value))
        items[index : index + 1] = [_with_a_value_changed(items[index], rng)] * rng.choice([0, 1, 1, 1, 1, 2])
        return tuple.__new__(type(value), items) if isinstance(value, tuple) else items
    return rng.choice(_ODD_VALUES)


def _json(value):
    return json.dumps(value).encode()


@pytest.mark.parametrize(
    ("make", "pack"),
    [
        (lambda: json.loads(gzip.decompress(native())), _json),
        (lambda: json.loads(editor_json()), _json),
        (legacy_state, msgpack.packb),
        (lambda: state_of(dataclasses.replace(tangle(3), breakdowns=()).to_rail_env()), pickle.dumps),
        (lambda: {key: state_of(tangle(2).to_rail_env())[key] for key in ("grid", "agents")}, pickle.dumps),
        (lambda: current_state() | {"effects_generator": None, "stations_links": None}, pickle.dumps),
    ],
    ids=["native", "editor", "msgpack", "exported", "no horizon", "with breakdowns"],
)
@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:invalid.* escape sequence")
def test_a_damaged_file_is_refused_or_plays(make, pack):
    rng, state, refused = random.Random(0), make(), 0
    for number in range(FUZZ_ROUNDS):
        content = _with_bytes_changed(pack(state), rng) if number % 2 else pack(_with_a_value_changed(state, rng))
        try:
            scenario = from_bytes(content)
        except ScenarioError as error:
            assert "\n" not in str(error)
            refused += 1
        else:
            assert from_bytes(to_bytes(scenario)) == scenario
            assert rollout(scenario, "random", episodes=1, threads=1).trains == [len(scenario.trains)]
    assert 0 < refused < FUZZ_ROUNDS


def test_a_pickle_of_a_whole_rail_env_says_how_to_save_it():
    env = draw("────", train((0, 0, E), (0, 3))).to_rail_env()
    with pytest.raises(ScenarioError, match=r"whole RailEnv.*RailEnvPersister\.save"):
        from_bytes(cloudpickle.dumps(env))
