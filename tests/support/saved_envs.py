"""Flatland files of every generation, made here, and the real samples where they are at hand."""

import contextlib
import functools
import io
import json
import pickle
import tempfile
from pathlib import Path

import msgpack
from flatland.envs.persistence import RailEnvPersister
from railways import E, W, busy_rail_env, draw, train

SAMPLES = Path(__file__).parents[3] / "shared" / "flatland-files"
LINE = draw("╶──────╴", train((0, 1, E), (0, 6))).grid.tolist()


def state_of(env):
    """What `RailEnvPersister.save` would pickle, as a copy that tests may change."""
    return pickle.loads(pickle.dumps(RailEnvPersister.get_full_state(env)))


def stock_env(content, name="env.pkl"):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        (Path(folder) / name).write_bytes(content)
        return RailEnvPersister.load_new(Path(folder) / name)[0]


def fresh_env():
    env = busy_rail_env(trains=5, line_length=3)
    env.reset(random_seed=1)
    return env


@functools.cache
def current_pickle():
    return pickle.dumps(state_of(fresh_env()))


def current_state():
    return pickle.loads(current_pickle())


def legacy_state():
    slow = [[0, 6], W, [0, 2], False, {"speed": 0.33}, {}]
    return {"grid": [list(row) for row in LINE], "agents_static": [[[0, 1], E, [0, 6]], slow], "agents": []}


def legacy_msgpack():
    return msgpack.packb(legacy_state())


def editor_json():
    line = {
        "agent_positions": [[[[0, 1]], [[0, 3], [0, 4]], [[0, 6]]]],
        "agent_directions": [[[E], [E, E]]],
        "agent_targets": [[0, 6]],
        "agent_speeds": [0.8],
    }
    times = {"earliest_departures": [[2, 9, None]], "latest_arrivals": [[None, 8, 20]], "max_episode_steps": 30}
    return json.dumps({"grid": LINE, "overpasses": [], "flatlandLine": line, "flatlandTimetable": times}).encode()
