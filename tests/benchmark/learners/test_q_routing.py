import numpy as np
import pytest
import railways
from runs import refusal, run
from toy_learner import plan

from switchfl import ASyncSwitchEnv, rollout
from switchfl.core import SwitchCore
from switchfl.engine.network import network_of
from switchfl.engine.state import STOP
from switchfl.lookahead import LookaheadObserver
from switchfl.lookahead.located import PORT, SWITCH, LocatedLookaheadObserver
from switchfl.simulation import Simulation
from switchfl_benchmark.errors import UserError
from switchfl_benchmark.learners.learner import TrainingSet
from switchfl_benchmark.learners.q_routing import QRoutingLearner
from switchfl_benchmark.routers.checkpoint import Checkpoint, feature_names
from switchfl_benchmark.routers.interface import Briefing
from switchfl_benchmark.routers.q_routing import QRouting, map_name, row_number
from switchfl_benchmark.suites import load_suite

OBSERVER = LocatedLookaheadObserver()


def learned(course, iterations=4, **settings):
    learner = QRoutingLearner(course, **settings)
    for iteration in range(iterations):
        learner.step(np.random.default_rng(iteration), iteration / iterations)
    return learner


def as_checkpoint(weights):
    return Checkpoint(
        weights, plan(learner="q_routing", observer=type(OBSERVER).__name__, features=feature_names(OBSERVER))
    )


@pytest.fixture(scope="module")
def course():
    return TrainingSet({"demo": load_suite("classic").training_scenarios("demo", range(40), 1)})


@pytest.fixture(scope="module")
def learner(course):
    return learned(course, 6, shared_phase=0.5)


def test_the_observer_adds_the_place_to_the_lookahead_features():
    scenario = railways.busy(0)
    located, plain = ASyncSwitchEnv(scenario, OBSERVER), ASyncSwitchEnv(scenario, LookaheadObserver())
    plain.reset()
    for action in railways.turns(located):
        seen, switch = located.decision.obs, located.switch(located.agent_selection)
        assert seen in located.observation_space(switch.name)
        assert seen[:SWITCH].tolist() == plain.decision.obs.tolist()
        assert located.switches[int(seen[SWITCH])] is switch
        assert switch.ports[int(seen[PORT])] == switch.routes[located.first_action][0]
        plain.step(action)


def test_each_update_has_the_semi_mdp_target_of_a_switch_core_transition():
    gamma, kinds, rng = 0.9, set(), np.random.default_rng(0)
    for scenario in map(railways.busy, range(6)):
        settings = {"gamma": gamma, "stop_penalty": 3, "most_ticks_lost": 12, "deadlock_penalty": 70}
        rates = {"value_rate": 0.5, "action_rate": 0.25, "prior_tries": 10, "exploration": 0.4}
        learner = QRoutingLearner(TrainingSet({"one": [scenario]}), 1, shared_phase=0, **settings, **rates)
        learner.simulation = Simulation([scenario], observer=OBSERVER, keep_transitions=True, keep_choices=True)
        # Masked actions often have the highest of these values.
        first = learner.shared.rows["values"][:] = rng.normal([0, 0, -3], 3, (len(learner.shared.rows), 3)).astype("f")
        updates = learner.step(rng, 0.0)["updates"]
        (tables,) = learner.maps.values()

        values, pending, count = np.tile(first, (len(tables.rows) // len(first), 1)), {}, 0
        env = ASyncSwitchEnv(scenario, OBSERVER, skip_forced=True)
        core = SwitchCore(env, stop_penalty=3)
        decision = core.reset()
        for action in learner.simulation.choices.tolist():
            row = row_number(decision.obs, tables)
            pending[decision.train] = action, np.where(env.simulation.mask, values[row], -np.inf).argmax()
            decision, transitions = core.act(env.switch_action(action))
            for step in transitions:
                (taken, best), row = pending[step.train], row_number(step.obs, tables)
                target = max(step.reward, -12)
                if step.truncated:
                    target = -70 if step.deadlocked else target + gamma**step.tau * values[row, best]
                elif not step.terminal:
                    onward = values[row_number(step.next_obs, tables)]
                    target += gamma**step.tau * onward[env.simulation.mask].max()
                    kinds.add("masked is best" if not env.simulation.mask[onward.argmax()] else "onward")
                kinds.add((step.terminal, step.truncated, step.deadlocked))
                if taken == best != STOP:
                    values[row] += 0.5 * (target - values[row, taken])
                else:
                    values[row, taken] += 0.25 * (target - values[row, taken])
                count += 1
        assert (decision, count) == (None, updates)
        np.testing.assert_allclose(tables.rows["values"], values, atol=1e-3)
    assert kinds >= {"masked is best", (True, False, False), (False, True, False), (False, True, True)}


def test_it_learns_to_avoid_deadlocks():
    suite = load_suite("networks")
    course = TrainingSet({"medium": suite.training_scenarios("medium", range(30), 1)})
    learner, unseen = learned(course, 12, shared_phase=0.7), suite.validation_scenarios("medium", range(30), 1)
    after, before, shortest = learner.play(unseen), QRoutingLearner(course).play(unseen), rollout(unseen, threads=1)
    assert after.delivered.sum() > max(before.delivered.sum(), shortest.delivered.sum()) + 45  # of 900
    assert after.deadlocked.sum() < before.deadlocked.sum() / 2


@pytest.mark.parametrize("pause", [1, 3])
def test_its_state_resumes_either_phase(course, pause):
    whole, resumed = (QRoutingLearner(course, 300, shared_phase=0.5) for _ in range(2))
    for iteration in range(4):
        if iteration == pause:
            resumed.restore({name: array.copy() for name, array in whole.state().items()})
        for learner in (whole, resumed)[: 1 + (iteration >= pause)]:
            learner.step(np.random.default_rng(iteration), iteration / 4)
    np.testing.assert_equal(resumed.state(), whole.state())


def test_the_router_plays_a_switchs_own_table_and_the_shared_one_elsewhere(tmp_path, course, learner):
    known, unknown = course.scenarios[0], railways.busy(0)
    weights, name = learner.weights(), map_name(network_of(course.scenarios[0]))
    always_stop = weights[f"{name}/values"] + np.float32([0, 0, 1e6])
    delivered = []
    for arrays in weights, weights | {f"{name}/values": always_stop}:
        as_checkpoint(arrays).save(tmp_path / "tables")
        router = QRouting(str(tmp_path / "tables"))
        for scenario in known, unknown:
            delivered += rollout(
                scenario, router.begin(Briefing("", network_of(scenario), "automatic", 0))
            ).delivered.tolist()
    own, shared = learner.play([known, unknown]).delivered
    assert min(own, shared) > 0
    assert delivered == [own, shared, 0, shared]


def test_a_warm_start_begins_with_the_checkpoints_tables(course, learner):
    warm = QRoutingLearner(TrainingSet(course.tasks, warm_start=as_checkpoint(learner.weights())))
    np.testing.assert_equal(warm.weights(), learner.weights())


@pytest.mark.parametrize("row", [-1, 10**8])
def test_a_row_off_the_map_is_refused(course, learner, row):
    weights = learner.weights()
    weights[f"{map_name(network_of(course.scenarios[0]))}/rows"][0] = row
    with pytest.raises(UserError, match="not on its map"):
        QRoutingLearner(TrainingSet(course.tasks, warm_start=as_checkpoint(weights)))


def test_it_refuses_changing_maps():
    with pytest.raises(UserError, match="fixed maps, but task mixed"):
        QRoutingLearner(TrainingSet({"mixed": [railways.busy(0), railways.busy(1)]}))


def test_the_shipped_tables_beat_shortest_path_on_the_local_track(tmp_path):
    result = run(tmp_path, "router=q_routing", "suite=classic").result
    assert result.router.track == "local"
    assert sum(episode.delivered for episode in result.episodes) > 51
    assert "no checkpoint" in refusal("run", "router=q_routing", f"router.checkpoint={tmp_path / 'none'}")
