"""Independent Q-learning along each train's chain of choices: Peng's Q(lambda), on fresh episodes."""

from typing import Any

import numpy as np
import torch
from pydantic import PositiveFloat

from ..documents import validated
from ..learners.learner import TrainingSet
from .experience import Experience
from .learner import NeuralLearner, Settings
from .networks import in_pieces


class IqlSettings(Settings):
    temperature: PositiveFloat


class Iql(NeuralLearner):
    """A duelling network: the critic gives the best action's Q-value, and the policy how far each falls short of it.

    The policy's scores count in units of `temperature`, so sampling from them is Boltzmann exploration.
    """

    settings: IqlSettings

    def __init__(self, course: TrainingSet, **settings: Any) -> None:
        super().__init__(course, validated(IqlSettings, settings, "learner"))

    def learn(self, experience: Experience, rng: np.random.Generator, progress: float) -> dict[str, list[float]]:
        seen = self.tensor(experience.seen)
        returns = self.returns(experience, in_pieces(self.critic, seen)[:, 0])
        played, errors = map(self.tensor, (experience.masks, experience.actions)), []
        for weight, inputs, target, mask, action in self.minibatches(experience, rng, seen, returns, *played):
            scores = self.policy(inputs, mask)
            shortfall = self.settings.temperature * (scores.amax(1) - scores.gather(1, action[:, None])[:, 0])
            error = torch.mean(weight * (self.critic(inputs)[:, 0] - shortfall - target).square())
            self.descend(error)
            errors.append(error.item())
        return {"q_error": errors}
