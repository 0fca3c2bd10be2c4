"""The lookahead observer with a learner's holding, in the vector env and in TorchRL. It needs the torch extra."""

import functools
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from switchfl import VectorSwitchEnv
from switchfl.lookahead import LookaheadObserver
from switchfl.simulation.holding import LEARNING_HOLD

from ..torchrl import GROUP, BatchedSwitchEnv
from .interfaces import WORLDS, Timing, against_stock, random_actions, time_vector_env
from .measuring import Case, Row, case
from .stock_step import StockReplay, first_episodes


def measure(seed: int) -> Iterator[Row]:
    torch.set_num_threads(1)
    for task in ("small", "large"):
        inputs = case(task, seed, new_map=True)
        vector, batched = twin_envs(inputs, WORLDS)
        paths = {"batched_env, lookahead": functools.partial(time_batched_env, batched, time_vector_env(vector))}
        yield from against_stock(task, StockReplay(first_episodes(inputs, seed)), paths)


def twin_envs(inputs: Case, worlds: int) -> tuple[VectorSwitchEnv, BatchedSwitchEnv]:
    """Under the same actions they play the same episodes."""
    shared: dict[str, Any] = {"departures": inputs.departures, "hold": LEARNING_HOLD, "threads": 1}
    return (
        VectorSwitchEnv(inputs.scenarios, worlds, observer=LookaheadObserver(), **shared),
        BatchedSwitchEnv(inputs.scenarios, worlds, observer="lookahead", **shared),
    )


def time_batched_env(env: BatchedSwitchEnv, twin: Timing) -> Timing:
    """Repeats the run of the twin, which counted the ticks. `step_and_maybe_reset` is timed, as collectors call it."""
    env.play(env.scenarios)
    rng, now, taken = np.random.default_rng(0), env.reset(), 0.0
    for _ in range(twin.decisions // env.batch_size[0]):
        now[GROUP, "action"] = torch.from_numpy(random_actions(rng, now[GROUP, "action_mask"][:, 0].numpy())[:, None])
        began = time.process_time()
        _, now = env.step_and_maybe_reset(now)
        taken += time.process_time() - began
    return twin._replace(seconds=taken)
