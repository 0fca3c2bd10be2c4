"""The layouts with a slot for each train or switch, against replays and the other interfaces."""

import copy

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test
from railways import busy, classic, tangle

from switchfl import ParallelSwitchEnv, VectorSwitchEnv
from switchfl.engine.network import network_of
from switchfl.engine.state import STOP
from switchfl.lookahead import LookaheadObserver
from switchfl.observer import DistanceObserver
from switchfl.recording.replay import replay
from switchfl.simulation import Simulation
from switchfl.slots import SwitchSlots, TrainSlots, graphs

SIZE = LookaheadObserver.size


def started(layout, scenario, departures="automatic", hold=1, observer=None, neighbours=0, rewards=None):
    simulation = Simulation(
        [scenario], departures, observer or LookaheadObserver(), hold=hold, keep_choices=True, keep_transitions=True
    )
    slots = layout([simulation], layout.needed(scenario) + 1, neighbours, rewards)
    slots.restart(0)
    return slots, simulation


def any_allowed(masks, rng):
    return (rng.random(masks.shape) * masks * [1, 1, 0.3]).argmax(-1)


def feature(slots, view, name):
    return view.observations[0, :, SIZE + slots.features.index(name)]


def test_pettingzoo_conformance():
    scenarios = [*classic()[:3], busy(0)]
    parallel_api_test(ParallelSwitchEnv(scenarios, neighbours=2), 300)
    parallel_seed_test(lambda: ParallelSwitchEnv(scenarios))


def test_observations_lie_in_their_spaces_and_rewards_add_up_to_the_outcome():
    env, earned = ParallelSwitchEnv(busy(1), neighbours=3, rewards=lambda closed, *_: closed.terminal), 0
    observations, _ = env.reset(seed=0)
    twin, rng = copy.deepcopy(env), np.random.default_rng(0)
    while env.agents:
        assert all(observations[agent] in env.observation_space(agent) for agent in env.agents)
        assert env.state() in env.state_space
        actions = {agent: any_allowed(observations[agent]["action_mask"], rng) for agent in env.agents}
        observations, rewards, *_ = env.step(actions)
        assert twin.step(actions)[1] == rewards
        earned += sum(rewards.values())
    assert earned == env.outcome()["delivered"] > 0
    with pytest.raises(RuntimeError, match="call reset"):
        env.step({})


@pytest.mark.parametrize(
    ("actions", "cause"), [({"train_0": 3}, "not 3"), ({"train_0": 0.5}, "whole"), ({7: 0}, "no agent")]
)
def test_wrong_actions_are_refused(actions, cause):
    env = ParallelSwitchEnv(classic()[0])
    env.reset()
    with pytest.raises(ValueError, match=cause):
        env.step(actions)


@pytest.mark.parametrize("layout", [TrainSlots, SwitchSlots])
@pytest.mark.parametrize("departures", ["automatic", "signalled"])
def test_an_episode_is_an_ordinary_log_whatever_the_actions(layout, departures):
    for seed, scenario in enumerate([*map(busy, range(4)), *map(tangle, range(40))]):
        slots, simulation = started(layout, scenario, departures, (4, 2), DistanceObserver(), neighbours=2)
        rng = np.random.default_rng(seed)
        while not slots.over[0]:
            view = slots.view()
            assert view.masks[..., :STOP].any() and view.neighbours.max() < slots.shape[1] - 1
            slots.step(rng.integers(3, size=slots.shape))
        assert replay(scenario, departures, simulation.choices).outcome() == simulation.outcome()


def test_the_first_train_to_choose_sees_what_the_other_interfaces_show():
    slots, _ = started(TrainSlots, classic()[0], "signalled")
    single = Simulation([classic()[0]], "signalled", LookaheadObserver())
    single.reset()
    for _ in range(40):
        view, tick = slots.view(), single.world.tick
        first = view.masks[0, :, :STOP].any(-1).argmax()
        assert first == single.world.train
        assert np.array_equal(view.observations[0, first, :SIZE], single.observation)
        assert np.array_equal(view.masks[0, first], single.mask)
        actions = view.masks.argmax(-1)
        slots.step(actions)
        while single.world.tick == tick:
            wanted = actions[0, single.world.train]
            single.act(wanted if single.mask[wanted] else STOP)


def test_an_idle_slot_keeps_its_last_choice_and_a_stop_lasts():
    slots, simulation = started(TrainSlots, classic()[0], "signalled", hold=(40, 1))
    before, tick = slots.view(), simulation.world.tick
    train = feature(slots, before, "choosing").argmax()
    slots.step(np.full(slots.shape, STOP))
    after = slots.view()
    assert tick < simulation.world.tick < tick + 40
    assert np.array_equal(after.observations[0, train, :SIZE], before.observations[0, train, :SIZE])
    assert [feature(slots, after, name)[train] for name in ("choosing", "stopped", "on_map")] == [0, 1, 0]
    while not feature(slots, slots.view(), "choosing")[train]:
        slots.step(np.full(slots.shape, STOP))
    assert simulation.world.tick == tick + 40


def test_a_deadlocked_train_pays_at_once_for_the_rest_of_the_episode():
    deadlocks = 0
    for scenario in classic():
        endings = []

        def ticks(closed, trains, horizons, endings=endings):
            endings.extend(closed.reports[closed.truncated])
            assert closed.obs.shape == closed.next_obs.shape == (len(closed), SIZE)
            return closed.tau

        slots, simulation = started(TrainSlots, scenario, rewards=ticks)
        first, paid, rng = simulation.world.tick, np.zeros(slots.shape), np.random.default_rng(0)
        while not slots.over[0]:
            paid += slots.step(any_allowed(slots.view().masks, rng))[0]
        arrivals = simulation.world.trains["arrival"]
        assert paid[0].tolist() == [*np.where(arrivals >= 0, arrivals, scenario.horizon) - first, 0]
        assert sum(each["deadlocked"] for each in endings) == simulation.outcome()["deadlocked"]
        deadlocks += sum(each["deadlocked"] and each["tau"] > 16 for each in endings)
    assert deadlocks


def test_switch_slots_play_and_pay_as_the_vector_env():
    def mixed(closed, *_):
        return closed.reward + closed.obs.sum(1) - 2 * closed.next_obs.sum(1) + closed.next_mask.sum(1)

    slots, _ = started(SwitchSlots, busy(0), rewards=mixed)
    worlds, rng = VectorSwitchEnv(busy(0), observer=LookaheadObserver(), stop_penalty=0), np.random.default_rng(0)
    (observation,), info = worlds.reset()
    idle_signs = 0
    while not slots.over[0]:
        view, switch = slots.view(), info["switch"][0]
        assert np.flatnonzero(feature(slots, view, "choosing")).tolist() == [switch]
        assert np.array_equal(view.observations[0, switch, :SIZE], observation)
        idle_signs += feature(slots, view, "occupied").any() and feature(slots, view, "port0_taken").any()
        actions = any_allowed(view.masks, rng)
        (paid,), _ = slots.step(actions)
        (observation,), *_, info = worlds.step(actions[:, switch])
        assert paid[:-1] == pytest.approx(mixed(info["transitions"]).sum(), abs=1e-2)
        assert slots.view().observations[0, switch].any()
    assert idle_signs


def test_trains_are_neighbours_if_their_routes_share_a_cell():
    routes, neighbours = np.full((4, graphs.REACH), -1), np.full((4, 2), -1)
    routes[0, :4], routes[1, :2], routes[2, :3], routes[3, :2] = [0, 1, 2, 3], [4, 3], [5, 6, 1], [7, 8]
    graphs._list_conflicts(routes, 9, neighbours)
    assert neighbours.tolist() == [[2, 1], [0, -1], [0, -1], [-1, -1]]


@pytest.mark.parametrize("layout", [TrainSlots, SwitchSlots])
def test_edges_go_both_ways(layout):
    slots, simulation = started(layout, busy(0), neighbours=12)
    for _ in range(40):
        slots.step(slots.view().masks.argmax(-1))
    view = slots.view()
    edges = {(slot, other) for slot, others in enumerate(view.neighbours[0].tolist()) for other in others if other >= 0}
    assert edges and edges == {(other, slot) for slot, other in edges}
    places = (
        simulation.places()
        if layout is TrainSlots
        else np.array([(s.row, s.column) for s in network_of(busy(0)).switches])
    )
    on_map = places[:, 0] >= 0
    assert view.positions[0, :-1][on_map] * network_of(busy(0)).grid.shape == pytest.approx(
        places[on_map, :2], abs=1e-4
    )
