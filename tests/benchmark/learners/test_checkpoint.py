import contextlib
import json
import pickle

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_learner import plan

from switchfl.observer import DistanceObserver, StandardObserver
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.routers import checkpoint
from switchfl_benchmark.routers.checkpoint import Checkpoint, load_weights

ARRAYS = {"w": np.arange(6, dtype=np.float32).reshape(2, 3).T, "n": np.array(7), "none": np.zeros((0, 2), bool)}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["BF16", "F64"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
fuzz = settings(max_examples=200, deadline=None, derandomize=True, database=None)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("Zürich HB") / "best.safetensors"
    Checkpoint(ARRAYS, plan(warm_start=plan(seed=4))).save(path)
    return path


def load_bytes(saved, content):
    path = saved.with_name("other")
    path.write_bytes(content)
    try:
        return Checkpoint.load(path)
    except UserError as error:
        assert str(error).startswith(str(path))
        assert len(str(error).splitlines()) == 1
        raise


def with_record(record):
    """A file with a right checksum, as someone who edits the record on purpose would write it."""
    return safetensors.numpy.save({"checksum": checkpoint._checksum(record, {})}, {"switchfl": record})


def assert_intact(loaded):
    assert loaded.training == plan(warm_start=plan(seed=4))
    np.testing.assert_equal(loaded.arrays, ARRAYS)


def test_a_checkpoint_comes_back_as_it_was_saved(saved):
    assert_intact(Checkpoint.load(saved))
    assert_intact(load_weights("wanderer", DistanceObserver(), saved.parent))
    np.testing.assert_equal(safetensors.numpy.load_file(saved)["w"], ARRAYS["w"])


def test_every_cut_and_every_flipped_bit_is_noticed(saved):
    content = saved.read_bytes()
    for at in range(len(content)):
        for harmed in content[:at], content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]:
            with pytest.raises(UserError):
                load_bytes(saved, harmed)


@fuzz
@given(
    st.sampled_from([*ARRAYS, "checksum", "__metadata__"]), st.sampled_from(["dtype", "shape", "data_offsets"]), JSON
)
def test_an_edited_header_is_refused_or_harmless(saved, name, field, value):
    content = saved.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])
    header[name][field] = value
    text = json.dumps(header).encode()
    with contextlib.suppress(UserError):
        assert_intact(load_bytes(saved, len(text).to_bytes(8, "little") + text + content[end:]))


@fuzz
@given(st.sampled_from([*type(plan()).model_fields, "unknown"]), JSON)
def test_an_edited_record_is_refused_or_can_be_saved_again(saved, field, value):
    with contextlib.suppress(UserError):
        loaded = load_bytes(saved, with_record(json.dumps(plan().model_dump() | {field: value})))
        loaded.save(saved.with_name("again"))
        assert Checkpoint.load(saved.with_name("again")).training == loaded.training


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "header"),
        (pickle.dumps(ARRAYS), "no safetensors file"),
        ((2**21).to_bytes(8, "little") + b"{}", "header of at most"),
        (safetensors.numpy.save({"w": np.zeros(2)}), "not written by"),
        (with_record('{"version": 3, "new": 1}'), "format 3; this SwitchFL reads up to 2"),
        (with_record('{"warm_start":' * 5000 + "null" + "}" * 5000), "recursion"),
    ],
    ids=range(6),
)
def test_other_files_are_refused_with_their_cause(saved, content, cause):
    with pytest.raises(UserError, match=cause):
        load_bytes(saved, content)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(checkpoint.MAX_BYTES + 1)
    with pytest.raises(UserError, match="the limit is"):
        Checkpoint.load(tmp_path / "huge")


@pytest.mark.parametrize(
    ("changes", "observer", "cause"),
    [
        ({"learner": "evolved"}, DistanceObserver(), "is for router 'evolved'"),
        ({}, StandardObserver(), "other features"),
        ({"features": ["1", "0"]}, DistanceObserver(), "other features"),
        ({"rules_version": 0}, DistanceObserver(), "under rules 0"),
    ],
)
def test_a_router_refuses_weights_that_mean_something_else(tmp_path, changes, observer, cause):
    Checkpoint({}, plan(**changes)).save(tmp_path / "file")
    with pytest.raises(UserError, match=cause):
        load_weights("wanderer", observer, tmp_path / "file")


def test_a_missing_checkpoint_names_the_shipped_ones(tmp_path):
    with pytest.raises(UserError, match=r"there is no checkpoint.*q_routing"):
        load_weights("wanderer", DistanceObserver(), tmp_path)


def test_arrays_are_checked_before_compiled_code_gets_them():
    loaded = Checkpoint(ARRAYS | {"nan": np.float32([np.nan])}, plan())
    assert loaded.array("w", (None, 2)) is ARRAYS["w"]
    for name, shape in ("w", (2, 3)), ("w", (6,)), ("n", ()), ("absent", ()), ("nan", (1,)):
        with pytest.raises(UserError, match=repr(name)):
            loaded.array(name, shape)


@pytest.mark.parametrize("path", sorted(checkpoint.SHIPPED.glob("*.safetensors")), ids=lambda path: path.stem)
def test_shipped_weights_are_small_and_record_their_training(path):
    training = Checkpoint.load(path).training
    assert path.stem.split("-")[0] == training.learner
    assert 0 < training.budget.cpu_seconds <= 2 * 20 * 60
    assert path.stat().st_size < 2**20
