"""The shipped `ippo`'s weights as a torch network, entered in each way that a user can, and timed in the runner."""

import itertools
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.modules import QValueModule

from ..neural.threads import torch_threads
from ..routers.interface import Briefing
from ..routers.learned import TrainedRouter, trained_router
from ..routers.loading import LoadedRouter
from ..routers.network import exchanged_exits, layer_weights
from ..runner.episodes import play
from ..runner.warm_up import warm_up_engine, warm_up_router
from ..suites import load_suite
from ..torchrl import PolicyRouter

COMPILED = "compiled ippo"
ROUTERS: dict[str, dict[str, Any]] = {
    COMPILED: {"_target_": f"{trained_router.__module__}.trained_router", "learner": "ippo"},
    "torch, batch router": {"_target_": f"{__name__}.BatchRouter"},
    "torch, PolicyRouter": {"_target_": f"{__name__}.policy_router", "traced": False},
    "torch, traced PolicyRouter": {"_target_": f"{__name__}.policy_router", "traced": True},
}


class _Scores(torch.nn.Module):
    """Each exit's score, and 0 for STOP."""

    def __init__(self, ippo: TrainedRouter) -> None:
        super().__init__()
        assert ippo.checkpoint
        assert ippo.observer
        size, weights = ippo.observer.size, layer_weights(ippo.checkpoint, ippo.observer.size)
        linear, relu = torch.nn.Linear, torch.nn.ReLU
        self.layers = torch.nn.Sequential(linear(size, 64), relu(), linear(64, 64), relu(), linear(64, 1))
        self.layers.load_state_dict({f"{2 * int(key[-1])}.{key[:-1]}": torch.tensor(weights[key]) for key in weights})
        self.both_views = torch.from_numpy(np.concatenate([np.arange(size), exchanged_exits(ippo.observer)]))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        views = observations.index_select(1, self.both_views).view(-1, observations.shape[1])
        return torch.nn.functional.pad(self.layers(views).view(-1, 2), (0, 1))


class BatchRouter:
    def __init__(self) -> None:
        ippo = trained_router("ippo")
        self.scores, self.observer, self.hold = _Scores(ippo), ippo.observer, ippo.hold

    def begin(self, briefing: Briefing) -> None:
        """With this, the runner does not make the router anew for each batch."""

    def batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            scores = self.scores(torch.from_numpy(observations)).numpy()
        return np.where(masks, scores, -np.inf).argmax(axis=1)


def policy_router(traced: bool) -> PolicyRouter:
    ippo = trained_router("ippo")
    assert ippo.observer
    scores = TensorDictModule(_Scores(ippo), ["observation"], ["action_value"])
    policy = TensorDictSequential(scores, QValueModule("categorical", action_mask_key="action_mask"))
    return PolicyRouter(policy, ippo.observer, hold=ippo.hold, traced=traced)


class Timing(NamedTuple):
    """CPU seconds for a task: with reading and preparing its scenarios, and of those only for playing."""

    seconds: float
    playing_seconds: float
    logs: list[bytes]


def time_routers(
    suite_name: str, tasks: list[str] | None = None, settings: Mapping[str, Any] | None = None
) -> dict[str, list[Timing]]:
    """For each of `ROUTERS`, what a worker of `switchfl run` spends on each task. They take turns, task by task."""
    suite = load_suite(suite_name).select(tasks)
    frozen, timings = suite.freeze(workers=1), dict[str, list[Timing]]()
    routers = {name: LoadedRouter({**config, **(settings or {})}) for name, config in ROUTERS.items()}
    warm_up_engine()

    def time_task(router: LoadedRouter, keys: Sequence[Any]) -> Timing:
        began, played = time.process_time(), []
        for first in range(0, len(keys), router.batch_size):
            episodes = [(key, frozen.scenario(key)) for key in keys[first : first + router.batch_size]]
            played += play(router, episodes, suite.departures, 0)
        seconds = time.process_time() - began
        if failure := next(filter(None, (each.record.failure for each in played)), None):
            raise RuntimeError(f"{router.target_name} failed: {failure}")
        playing = sum(each.record.time_per_decision * each.record.choices for each in played)
        return Timing(seconds, playing, [each.log for each in played])

    with torch_threads(1):
        for router in routers.values():
            warm_up_router(router)
        for _, of_task in itertools.groupby(suite.episodes_in(frozen), lambda key: key.task):
            keys = list(of_task)
            for name, router in routers.items():
                timings.setdefault(name, []).append(time_task(router, keys))
    return timings
