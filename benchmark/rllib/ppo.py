"""RLlib's PPO, with action masks and a discount of gamma for each tick."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.connector_v2 import ConnectorV2
from ray.rllib.connectors.learner import AddColumnsFromEpisodesToTrainBatch
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.tune import register_env
from torch import nn

from switchfl.core import SwitchCore
from switchfl.engine.state import ACTIONS

from .env import RLlibSwitchEnv

_MASKED_LOGIT = -1e9  # finite, so that the entropy is too


def ppo_config(make_cores: Callable[[], SwitchCore | Sequence[SwitchCore]], gamma: float = 0.99) -> PPOConfig:
    """PPO with one network, `switches`, for all decisions. `gamma` is the discount per tick."""
    name = f"switchfl-{uuid.uuid4().hex}"
    register_env(name, lambda _: RLlibSwitchEnv(make_cores()))
    return (
        _TickPPOConfig()
        .environment(name, disable_env_checking=True)  # the check takes masked actions
        .env_runners(batch_mode="complete_episodes")  # a cut would lose every decision that is still open
        .multi_agent(policies={"switches"}, policy_mapping_fn=lambda *_, **__: "switches")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedActorCritic))
        .training(gamma=gamma)
    )


class _TickPPOConfig(PPOConfig):
    """Adds one `DiscountByTicks` as the learner is built, so it has the final gamma, whatever else was set."""

    def build_learner_connector(self, *arguments: Any, **options: Any) -> Any:
        pipeline: Any = super().build_learner_connector(*arguments, **options)
        pipeline.connectors = [each for each in pipeline.connectors if not isinstance(each, DiscountByTicks)]
        pipeline.insert_after(AddColumnsFromEpisodesToTrainBatch, DiscountByTicks(self.gamma))
        return pipeline


class DiscountByTicks(ConnectorV2):
    """Turns the gamma of RLlib's advantage estimation into gamma^tau.

    That estimation multiplies all that follows a step by `gamma * (1 - terminated)`, so the discount
    of the other `tau - 1` ticks goes into `terminated`, as a chance of ending.
    """

    def __init__(self, gamma: float) -> None:
        super().__init__()
        self.gamma = gamma

    def __call__(self, *, batch: dict[str, Any], episodes: list[Any], **_: Any) -> dict[str, Any]:  # type: ignore[override]
        for chain in self.single_agent_episode_iterator(episodes, agents_that_stepped_only=False):
            ended = batch[Columns.TERMINATEDS][chain.multi_agent_episode_id, chain.agent_id, chain.module_id]
            # The first info belongs to no step, and the last to one that RLlib has appended for bootstrapping.
            taus = [info["tau"] for info in chain.get_infos()[1:-1]] + [1]
            ended[:] = [1.0 - (not end) * self.gamma ** (tau - 1) for end, tau in zip(ended, taus, strict=True)]
        return batch


class MaskedActorCritic(TorchRLModule, ValueFunctionAPI):
    """Two small networks, of which the actor never draws a masked action. `model_config` may set `width`."""

    observation_space: Any
    model_config: Any

    def setup(self) -> None:
        features, width = self.observation_space["observation"].shape[0], self.model_config.get("width", 64)
        self.actor, self.critic = _network(features, width, ACTIONS), _network(features, width, 1)

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
        seen = batch[Columns.OBS]
        logits = self.actor(seen["observation"]).masked_fill(seen["action_mask"] == 0, _MASKED_LOGIT)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def _network(inputs: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), nn.Linear(width, outputs)
    )
