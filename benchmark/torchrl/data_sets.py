"""Any result or entry as a TensorDict of transitions, for imitation and offline learning."""

import os
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from tensordict import TensorDict

from switchfl import VectorSwitchEnv
from switchfl.observer import CompiledObserver
from switchfl.vector_env.paying import RewardFunction, base_reward, pay

from ..errors import UserError
from ..results import StoredResult, open_result
from ..rewards import rewards_for
from ..routers.interface import vector_observer
from .batches import as_tensordict
from .slots import ends_at_horizon

_WORLDS_AT_ONCE = 50


def read_transitions(
    result: str | os.PathLike[str],
    observer: str | CompiledObserver = "lookahead",
    rewards: RewardFunction | None = None,
) -> TensorDict:
    """Replay a result under `observer`, and give a row for each choice, in the order of episode, train and tick.

    A row has `observation`, `action_mask`, `action`, `episode`, `train`, `tick` and `steps_to_next_obs`. Its `next`
    has `reward`, `done`, `terminated`, and the `observation` and `action_mask` of that train's next choice.
    Failed episodes are left out.
    """
    stored, observer = open_result(result), vector_observer(observer)
    if stored.result.router.track == "direct":
        raise UserError(f"{stored.folder} is a Flatland policy's result, whose logs hold no choices of switches")
    rewards = rewards_for(observer, rewards)
    numbers = [number for number, each in enumerate(stored.result.episodes) if each.choices and not each.failure]
    if not numbers:
        raise UserError(f"{stored.folder} has no finished episode with a choice in it")
    columns: dict[str, list[np.ndarray]] = defaultdict(list)
    for first in range(0, len(numbers), _WORLDS_AT_ONCE):
        _replay(stored, numbers[first : first + _WORLDS_AT_ONCE], observer, rewards, columns)
    joined = {name: np.concatenate(parts) for name, parts in columns.items()}
    order = np.lexsort([joined[name] for name in ("tick", "train", "episode")])
    return as_tensordict({name: column[order] for name, column in joined.items()}, (len(order),)).unflatten_keys(".")


def _replay(
    stored: StoredResult,
    numbers: Sequence[int],
    observer: CompiledObserver,
    rewards: RewardFunction,
    columns: dict[str, list[np.ndarray]],
) -> None:
    scenarios, departures, logs = zip(*map(stored.episode, numbers), strict=True)
    kind, stop_penalty = base_reward(rewards)
    env = VectorSwitchEnv(
        scenarios, observer=observer, departures=departures[0], reward=kind, stop_penalty=stop_penalty
    )
    trains, horizons, lengths = np.array(
        [(len(s.trains), s.horizon, len(log)) for s, log in zip(scenarios, logs, strict=True)]
    ).T
    env.reset()
    for step, actions in enumerate(np.array([np.pad(log, (0, lengths.max() - len(log))) for log in logs]).T, 1):
        try:
            *_, info = env.step(actions, only=step <= lengths)
        except ValueError as error:
            raise UserError(f"{stored.folder} does not replay: {error}") from None
        if (info["_outcomes"] != (step == lengths)).any():
            raise UserError(f"{stored.folder} does not replay: a log does not end with its episode")
        closed = info["transitions"]
        paid = pay(rewards, closed, trains[closed.world], horizons[closed.world])
        ended = closed.terminal | (closed.truncated & (closed.deadlocked | ends_at_horizon(rewards)))
        parts = {
            "observation": closed.obs,
            "action_mask": closed.mask,
            "action": closed.action.astype(np.int64),
            "episode": np.array(numbers)[closed.world],
            "train": closed.train,
            "tick": closed.t,
            "steps_to_next_obs": closed.tau[:, None],
            "next.observation": closed.next_obs,
            "next.action_mask": closed.next_mask,
            "next.reward": paid.astype(np.float32)[:, None],
            "next.done": (closed.terminal | closed.truncated)[:, None],
            "next.terminated": ended[:, None],
        }
        for name, part in parts.items():
            columns[name].append(part)
