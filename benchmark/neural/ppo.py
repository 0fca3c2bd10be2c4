"""PPO along each train's chain of choices: the learners `ippo`, `mappo` and `dispatcher`."""

from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat

from ..documents import validated
from ..learners.learner import TrainingSet
from .experience import Experience
from .learner import NeuralLearner, Settings
from .networks import in_pieces


class PpoSettings(Settings):
    clip: PositiveFloat
    entropy: NonNegativeFloat


class Ippo(NeuralLearner):
    settings: PpoSettings

    def __init__(self, course: TrainingSet, **settings: Any) -> None:
        super().__init__(course, validated(PpoSettings, settings, "learner"))

    def learn(self, experience: Experience, rng: np.random.Generator, progress: float) -> dict[str, list[float]]:
        seen, clip, bonus = self.tensor(experience.seen), self.settings.clip, self.settings.entropy * (1 - progress)
        values = in_pieces(self.critic, seen)[:, 0]
        returns = self.returns(experience, values)
        advantages = returns - values
        advantages /= advantages.square().mean().sqrt() + 1e-8
        played = map(self.tensor, (experience.masks, experience.actions, experience.chances))
        figures: dict[str, list[float]] = {"entropy": [], "critic_error": []}
        for batch in self.minibatches(experience, rng, seen, returns, advantages, *played):
            weight, inputs, target, advantage, mask, action, chance = batch
            # With the actions down the rows, torch's softmax is many times quicker.
            log_chances = self.policy(inputs[:, : self.observer.size], mask).T.contiguous().log_softmax(0)
            ratio = log_chances.gather(0, action[None])[0].exp() / chance
            gain = torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
            entropy = -(log_chances.clamp(min=-30).exp() * log_chances * mask.T).sum(0)
            error = (self.critic(inputs)[:, 0] - target).square()
            gain, entropy, error = (torch.stack([gain, entropy, error]) * weight).mean(1)
            self.descend(error - gain - bonus * entropy)
            figures["entropy"].append(entropy.item())
            figures["critic_error"].append(error.item())
        return figures


class Mappo(Ippo):
    sees_state = True
