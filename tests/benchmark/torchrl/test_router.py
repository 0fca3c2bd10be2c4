import pickle

import numpy as np
import pytest
import torch
from manual import run_example
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.modules import MaskedCategorical, ProbabilisticActor, QValueModule

from switchfl.lookahead import LookaheadObserver
from switchfl_benchmark.cli import main
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.results import open_result
from switchfl_benchmark.torchrl import GROUP, PolicyRouter

OBSERVATIONS = np.array([[3, 2, 1], [3, 2, 1], [1, 1.1, 0], [3, 2, 1]], np.float32)
MASKS = np.array([[1, 1, 1], [0, 1, 1], [1, 1, 1], [0, 0, 1]], bool)


def q_policy(action_space):
    values = TensorDictModule(torch.nn.Identity(), ["observation"], ["action_value"])
    return TensorDictSequential(values, QValueModule(action_space, action_mask_key="action_mask"))


def stochastic_policy_in_the_group():
    logits = TensorDictModule(torch.nn.Identity(), [(GROUP, "observation")], [(GROUP, "logits")])
    keys = {"logits": (GROUP, "logits"), "mask": (GROUP, "action_mask")}
    return ProbabilisticActor(logits, keys, [(GROUP, "action")], distribution_class=MaskedCategorical)


@pytest.mark.parametrize("policy", [q_policy("categorical"), q_policy("one_hot"), stochastic_policy_in_the_group()])
def test_takes_the_best_allowed_action_in_any_layout(policy):
    answers = PolicyRouter(policy).batch(np.tile(OBSERVATIONS, (10, 1)), np.tile(MASKS, (10, 1)))
    assert answers.tolist() == [0, 1, 1, 2] * 10


@pytest.mark.parametrize("traced", [False, True])
def test_a_policy_without_an_action_is_explained(traced):
    router = PolicyRouter(TensorDictModule(torch.nn.Identity(), ["observation"], ["logits"]), traced=traced)
    with pytest.raises(UserError, match="wrote neither"):
        router.batch(OBSERVATIONS, MASKS)


def test_the_documented_router_needs_no_other_example():
    router = run_example("A policy as a router", "torchrl.md")["router"]()
    actions = router.batch(np.zeros((len(MASKS), LookaheadObserver.size), np.float32), MASKS)
    assert MASKS[range(len(MASKS)), actions].all()


def test_the_runner_evaluates_a_tensordict_module(tmp_path):
    (tmp_path / "nearest_exit.py").write_text("""
import torch
from tensordict.nn import TensorDictModule
from switchfl_benchmark.torchrl import PolicyRouter

def nearest(moves, mask):
    return torch.nn.functional.pad(moves, (0, 1), value=2.0**31).masked_fill(~mask, torch.inf).argmin(-1)

def router():
    return PolicyRouter(TensorDictModule(nearest, ["observation", "action_mask"], ["action"]), observer="distance")
""")
    played = []
    for name, router in {"module": f"{tmp_path}/nearest_exit.py:router", "compiled": "shortest_path"}.items():
        assert main(["run", "suite=classic", f"router={router}", f"out={tmp_path / name}", "workers=1"]) == 0
        stored = open_result(tmp_path / name)
        played.append([stored.episode(number)[2].tolist() for number in range(10)])
    assert played[0] == played[1]


def test_sampling_follows_the_logits_and_each_rows_own_generator():
    router, rows = PolicyRouter(stochastic_policy_in_the_group(), sampled=True), 2000
    logits, masks = np.tile(np.log([[1, 5, 3]], dtype=np.float32), (rows, 1)), np.tile([True, False, True], (rows, 1))
    together = router.batch(logits, masks, [np.random.default_rng(row) for row in range(rows)])
    np.testing.assert_allclose(np.bincount(together) / rows, [0.25, 0, 0.75], atol=0.03)
    alone = [router.batch(logits[:1], masks[:1], [np.random.default_rng(row)])[0] for row in range(20)]
    assert alone == together[:20].tolist()
    with pytest.raises(UserError, match="writes 'logits' or 'probs'"):
        PolicyRouter(q_policy("categorical"), sampled=True).batch(logits[:1], masks[:1], [np.random.default_rng()])


def random_rows(rows, rng):
    masks = np.array([[1, 0, 1], [0, 1, 1], [1, 1, 1]], bool)[rng.integers(3, size=rows)]
    return rng.normal(size=(rows, 3)).astype(np.float32), masks


@pytest.mark.parametrize(
    ("policy", "sampled"),
    [(q_policy("one_hot"), False), (stochastic_policy_in_the_group(), False), (stochastic_policy_in_the_group(), True)],
)
def test_a_traced_policy_answers_the_same(policy, sampled):
    plain, traced = (PolicyRouter(policy, sampled=sampled, traced=each) for each in (False, True))
    rng = np.random.default_rng(0)
    for call in range(110):
        observations, masks = random_rows(rows := (1, 7)[call % 2], rng)
        expected, got = (
            each.batch(observations, masks, [np.random.default_rng(call)] * rows) for each in (plain, traced)
        )
        assert got.tolist() == expected.tolist()


def test_a_traced_router_that_has_answered_can_be_pickled():
    router = PolicyRouter(q_policy("categorical"), traced=True)
    answers = router.batch(OBSERVATIONS, MASKS).tolist()
    assert pickle.loads(pickle.dumps(router)).batch(OBSERVATIONS, MASKS).tolist() == answers


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda scores: scores.argmax(1) if scores.sum() > 0 else scores.argmin(1), "cannot be traced"),
        (lambda scores: torch.from_numpy(scores.numpy().argmax(1)), "differently from its trace"),
    ],
)
def test_a_policy_that_a_trace_would_change_is_refused(function, cause):
    router = PolicyRouter(TensorDictModule(function, ["observation"], ["action"]), traced=True)
    rng = np.random.default_rng(0)
    with pytest.raises(UserError, match=cause):
        [router.batch(*random_rows(8, rng)) for _ in range(100)]
