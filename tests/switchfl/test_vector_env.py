import multiprocessing
import pickle

import gymnasium
import numpy as np
import pytest
from railways import E, busy, classic, draw, train

from switchfl import VectorSwitchEnv


def run(env, info, steps, seed=0):
    rng, record = np.random.default_rng(seed), []
    for _ in range(steps):
        observations, rewards, *_, info = env.step((rng.random((env.num_envs, 3)) * info["action_mask"]).argmax(axis=1))
        assert env.observation_space.contains(observations)
        assert info["action_mask"][:, :2].any(axis=1).all()
        record.append((observations.tolist(), rewards.tolist(), info["transitions"].reports.tobytes()))
    return record, info


def mixed_env(**options):
    return VectorSwitchEnv([*classic()[:3], busy(0), busy(1)], num_envs=4, **options)


def test_threads_change_nothing_and_worlds_move_through_the_scenarios():
    one, three = mixed_env(threads=1), mixed_env(threads=3)
    record, info = run(one, one.reset(seed=0)[1], 700)
    assert record == run(three, three.reset(seed=0)[1], 700)[0] == run(one, one.reset(seed=0)[1], 700)[0]
    assert info["episodes_done"].min() >= 1
    assert info["scenario"].tolist() == ((np.arange(4) + 4 * info["episodes_done"]) % 5).tolist()


def test_a_pickled_env_plays_on():
    env = mixed_env(threads=2)
    _, info = run(env, env.reset(seed=0)[1], 300)
    assert run(pickle.loads(pickle.dumps(env)), info, 200)[0] == run(env, info, 200)[0]


def test_chosen_worlds_can_be_reset_alone():
    env = mixed_env()
    record, before = run(env, env.reset()[1], 20)
    observations, after = env.reset(options={"reset_mask": np.array([False, True, False, False])})
    assert after["episodes_done"].tolist() == [0, 1, 0, 0]
    assert after["t"][[0, 2, 3]].tolist() == before["t"][[0, 2, 3]].tolist()
    assert observations[0].tolist() == record[-1][0][0]
    assert observations[1].tolist() == VectorSwitchEnv(env.scenarios[after["scenario"][1]]).reset()[0][0].tolist()


def test_no_transition_is_lost_when_all_worlds_end_at_once():
    envs = [VectorSwitchEnv(classic()[0], worlds) for worlds in (1, 50)]
    infos, most = [env.reset()[1] for env in envs], 0
    while not infos[0]["episodes_done"][0]:
        infos = [env.step(np.full(env.num_envs, 2))[-1] for env in envs]
        one, many = (info["transitions"] for info in infos)
        assert many.obs.tolist() == one.obs.tolist() * 50
        assert many.tau.tolist() == one.tau.tolist() * 50
        most = max(most, len(one))
    assert most > 2


def test_gymnasiums_wrappers_accept_it():
    env = gymnasium.wrappers.vector.RecordEpisodeStatistics(VectorSwitchEnv(classic()[0], 2, reward="arrival"))
    _, info = env.reset(seed=0)
    while not env.episode_count:
        *_, info = env.step(info["action_mask"].argmax(axis=1))
    assert env.return_queue[0] == info["outcomes"]["delivered"][0]


def test_a_bad_step_names_its_cause_and_moves_no_world():
    env, twin = mixed_env(), mixed_env()
    with pytest.raises(RuntimeError, match="reset"):
        env.step([2] * 4)
    _, info = env.reset()
    for actions, cause in (([2, 2, 2, 3], "world 3: switch_.* action 3"), ([2, 2], "expected 4"), ([2.0] * 4, "whole")):
        with pytest.raises(ValueError, match=cause):
            env.step(actions)
    assert run(env, info, 20)[0] == run(twin, twin.reset()[1], 20)[0]


def test_scenarios_with_no_choice_are_left_out():
    plain = draw("────", train((0, 0, E), (0, 3)))
    assert VectorSwitchEnv([plain, classic()[0]], 2).reset()[1]["scenario"].tolist() == [1, 1]
    with pytest.raises(ValueError, match="no switch ever has a choice"):
        VectorSwitchEnv(plain)


@pytest.mark.parametrize("penalty", [None, float("nan"), float("inf"), "high"])
def test_a_stop_penalty_must_be_a_number(penalty):
    with pytest.raises(ValueError, match="stop_penalty must be a finite number"):
        mixed_env(stop_penalty=penalty)


@pytest.mark.parametrize("options", [{"reset_mask": [0, 1, 2, 3]}, {"reset_mask": [True]}, {"reset_masks": None}])
def test_a_reset_mask_must_be_a_boolean_for_each_world(options):
    with pytest.raises(ValueError, match="reset_mask"):
        mixed_env().reset(options=options)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_a_forked_child_steps_on():
    env, forking = mixed_env(threads=2), multiprocessing.get_context("fork")
    _, info = run(env, env.reset(seed=0)[1], 5)
    receiver, sender = forking.Pipe()
    child = forking.Process(target=lambda: sender.send(run(env, info, 5)[0]))
    child.start()
    try:
        assert receiver.poll(120)
        assert receiver.recv() == run(env, info, 5)[0]
    finally:
        child.kill()
