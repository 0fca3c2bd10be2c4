"""`VectorSwitchEnv` under Gymnasium's own wrappers, spaces and registry."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from railways import classic

from switchfl import GYMNASIUM_ID, VectorSwitchEnv, rollout
from switchfl.observer import DistanceObserver


def nearest(observations, masks):
    return np.where(masks[:, :2], observations, np.inf).argmin(axis=1)


def make(mode=AutoresetMode.SAME_STEP):
    return VectorSwitchEnv(classic(), 2, observer=DistanceObserver(), reward="arrival", autoreset_mode=mode)


def test_a_same_step_reset_gives_the_final_observation_and_info():
    env, expected, finished = make(), rollout(classic()), set()
    observations, info = env.reset(seed=0)
    while len(finished) < 10:
        observations, _, terminated, truncated, info = env.step(nearest(observations, info["action_mask"]))
        assert {f"_{key}" for key in info if key[0] != "_"} <= info.keys()
        assert ("final_obs" in info) == (terminated | truncated).any()
        for world in np.flatnonzero(terminated | truncated):
            final = info["final_info"]
            assert info["_final_obs"].tolist() == final["_score"].tolist() == (terminated | truncated).tolist()
            assert env.single_observation_space.contains(info["final_obs"][world])
            assert final["score"][world] == expected.score[final["scenario"][world]]
            finished.add(final["scenario"][world])


def test_dict_info_to_list_gives_each_world_its_transitions_and_outcome():
    env, plain, outcomes = wrappers.DictInfoToList(make()), make(), []
    (observations, infos), _ = env.reset(seed=0), plain.reset(seed=0)
    for _ in range(200):
        actions = nearest(observations, np.array([info["action_mask"] for info in infos]))
        observations, rewards, terminated, truncated, infos = env.step(actions)
        whole = pickle.loads(pickle.dumps(plain.step(actions)[-1]))
        assert [info["transitions"].reward.sum() for info in infos] == rewards.tolist()
        assert np.array_equal(
            np.vstack([info["transitions"].next_obs for info in infos]), whole["transitions"].next_obs
        )
        assert ["final_obs" in info for info in infos] == (terminated | truncated).tolist()
        assert [info["outcomes"].item() for info in infos if "outcomes" in info] == whole["outcomes"].tolist()
        outcomes += whole["outcomes"].tolist()
    assert outcomes


def test_the_action_spaces_sample_under_the_masks():
    env = make()
    _, info = env.reset(seed=0)
    env.action_space.seed(0)
    taken = set()
    for _ in range(100):
        assert info["action_mask"][0, env.single_action_space.sample(info["action_mask"][0])]
        actions = env.action_space.sample(info["action_mask"])
        *_, info = env.step(actions)
        taken.update(actions.tolist())
    assert taken == {0, 1, 2}


def test_next_step_autoreset_plays_the_same_episodes_under_the_wrappers():
    env = wrappers.RecordEpisodeStatistics(wrappers.DtypeObservation(make(AutoresetMode.NEXT_STEP), np.float64))
    (observations, info), figures, ended = env.reset(seed=0), {}, np.zeros(2, np.bool_)
    while len(figures) < 10:
        resting = ended
        observations, rewards, terminated, truncated, info = env.step(nearest(observations, info["action_mask"]))
        ended = terminated | truncated
        assert not (rewards[resting].any() or ended[resting].any() or observations[ended].any())
        assert info["action_mask"][:, :2].any(axis=1).tolist() == (~ended).tolist()
        for world in np.flatnonzero(ended):
            figures[info["scenario"][world]] = (info["episode"]["r"][world], info["episode"]["l"][world])
    assert [figures[number] for number in range(10)] == rollout(classic())[["delivered", "choices"]].tolist()


def test_without_autoreset_a_finished_world_waits_for_its_reset():
    env, ended = make(AutoresetMode.DISABLED), np.zeros(2, np.bool_)
    observations, info = env.reset(seed=0)
    while not ended.any():
        observations, _, terminated, truncated, info = env.step(nearest(observations, info["action_mask"]))
        ended = terminated | truncated
    with pytest.raises(RuntimeError, match="reset_mask"):
        env.step([2, 2])
    _, info = env.reset(options={"reset_mask": ended})
    assert info["scenario"].tolist() == (np.arange(2) + 2 * ended).tolist()
    assert env.step([2, 2])[-1]["action_mask"][:, :2].any(axis=1).all()


def test_the_registered_id_makes_an_env_that_observation_wrappers_take():
    env = wrappers.NormalizeObservation(gymnasium.make_vec(GYMNASIUM_ID, num_envs=3))
    _, info = env.reset(seed=0)
    while not info["episodes_done"].all():
        observations, *_, info = env.step(info["action_mask"].argmax(axis=1))
    assert observations.shape == (3, 18) and np.isfinite(observations).all()
    assert gymnasium.make_vec(GYMNASIUM_ID, num_envs=2, scenarios=classic()).scenarios == classic()
