"""What the learners with a torch network share: playing a batch of episodes, the optimiser, and the state."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt

from switchfl.compiled_router import CompiledRouter
from switchfl.observer.world_summary import SUMMARY
from switchfl.simulation.holding import LEARNING_HOLD

from ..documents import Document
from ..errors import UserError, one_line
from ..learners.learner import Learner, Share, TrainingSet, figures_by_task
from ..rewards import Rewards
from ..routers.checkpoint import Arrays
from ..routers.interface import vector_observer
from ..routers.network import Layers, network_router
from .descent import Descent
from .experience import Collector, Experience, lambda_returns
from .networks import NetworkSettings, Perceptron, Policy
from .threads import torch_threads
from .warm_start import first_weights

_DOUBT_ALWAYS_KEPT, _LEAST_KEPT = 0.2, 0.1


class Settings(Document):
    """`conf/learner/ippo.yaml` describes each."""

    observer: str
    network: NetworkSettings
    rewards: Rewards
    sampled: bool
    trains: PositiveInt
    size_bias: Annotated[float, Field(ge=0, le=10)]
    epochs: PositiveInt
    minibatch: PositiveInt
    gamma: Share
    gae_lambda: Share
    critic_cells: list[PositiveInt]
    learning_rate: PositiveFloat


class NeuralLearner(Learner):
    """Each iteration plays whole episodes in compiled code, and torch then learns from them. Nothing else carries over.

    The critic sees the observation, and with `sees_state` also `world_summary.SUMMARY`.
    """

    default_hold = LEARNING_HOLD
    sees_state = False

    def __init__(self, course: TrainingSet, settings: Settings) -> None:
        super().__init__(course)
        try:
            torch.zeros(1, device=course.device).item()
        except (RuntimeError, AssertionError) as error:  # torch asserts that it was built for the device
            raise UserError(f"torch cannot use the device {course.device!r}: {one_line(error, 120)}") from None
        self.settings, self.observer = settings, vector_observer(settings.observer)
        rng, critic_size = np.random.default_rng(course.seed), self.observer.size + self.sees_state * len(SUMMARY)
        network, start = settings.network, None
        if course.warm_start:
            network, start = first_weights(course.warm_start, self.observer, rng)
        self.network, self.sampled = network.kind, settings.sampled
        self.policy = Policy(network, self.observer, rng)
        self.critic = Perceptron([critic_size, *settings.critic_cells, 1], rng)
        if start:
            self.policy.layers.load_state_dict({name: torch.tensor(array) for name, array in start.items()})
        self._descent = Descent(torch.nn.ModuleDict({"policy": self.policy, "critic": self.critic}).to(course.device))
        self._collector = Collector(course, self.observer, settings.rewards, self.sees_state)

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        tasks, scenarios = self.course.draw_episodes(self.settings.trains, self.settings.size_bias, rng)
        experience = self._collector.collect(Layers.of(self.weights(), self.observer), scenarios, rng)
        self._descent.learning_rate = self.settings.learning_rate * (1 - progress)
        with torch_threads(1):
            by_update = self.learn(experience, rng, progress) if len(experience.actions) else {}
        figures = {name: float(np.mean(values)) for name, values in by_update.items() if values}
        return figures | {"choices": len(experience.actions)} | figures_by_task(tasks, experience.outcomes)

    @abstractmethod
    def learn(self, experience: Experience, rng: np.random.Generator, progress: float) -> dict[str, list[float]]:
        """Update the networks, and return figures with a value for each update."""

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.course.device)

    def returns(self, experience: Experience, values: torch.Tensor) -> torch.Tensor:
        discounts = np.float32(self.settings.gamma) ** experience.taus.astype(np.float32)
        later = values.cpu().numpy()
        return self.tensor(
            lambda_returns(experience.rewards, discounts, experience.onward, later, self.settings.gae_lambda)
        )

    def minibatches(
        self, experience: Experience, rng: np.random.Generator, *columns: torch.Tensor
    ) -> Iterator[list[torch.Tensor]]:
        """Shuffled rows of `columns`, each time with the rows' weights first.

        Most actions were all but certain, and teach little. Few of those rows are kept, and they weigh more.
        """
        kept_share = np.clip((1 - experience.chances) / _DOUBT_ALWAYS_KEPT, _LEAST_KEPT, 1)
        weights = self.tensor(kept_share.mean() / kept_share)
        for _ in range(self.settings.epochs):
            kept = rng.permutation(np.flatnonzero(rng.random(len(kept_share), np.float32) < kept_share))
            for rows in np.array_split(kept, -(-len(kept) // self.settings.minibatch)) if len(kept) else ():
                chosen = self.tensor(rows)
                yield [column.index_select(0, chosen) for column in (weights, *columns)]

    def descend(self, loss: torch.Tensor) -> None:
        self._descent.step(loss)

    def weights(self) -> Arrays:
        return self.policy.layers.arrays()

    def router(self) -> CompiledRouter:
        return network_router(self.weights(), self.observer, self.sampled)

    def state(self) -> Arrays:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self._descent.tensors().items()}

    @torch.no_grad()
    def restore(self, state: Arrays) -> None:
        for name, tensor in self._descent.tensors().items():
            tensor.copy_(torch.tensor(state[name]))
