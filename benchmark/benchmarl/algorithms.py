"""BenchMARL's IPPO, MAPPO and IQL with semi-MDP credit. Only the batches differ: losses and models are stock."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import torch
from benchmarl.algorithms import Ippo, IppoConfig, Iql, IqlConfig, Mappo, MappoConfig
from benchmarl.algorithms.common import Algorithm, AlgorithmConfig
from tensordict import TensorDictBase
from torchrl.envs import EnvBase

from switchfl.compiled import kernel

from ..errors import UserError
from ..torchrl.slots import ends_at_horizon
from .relinking import Relinker


class _SemiMdp(Algorithm):
    def __init__(self, bootstrap_truncation: bool | None, **settings: Any) -> None:
        super().__init__(**settings)
        if bootstrap_truncation is None:
            bootstrap_truncation = not ends_at_horizon(self.experiment.task.rewards)
        self.relinker = Relinker(bootstrap_truncation)

    def process_env_fun(self, env_fun: Callable[[], EnvBase]) -> Callable[[], EnvBase]:
        # A TransformedEnv starts unlocked, and then works out anew on every step which keys it has.
        return lambda: env_fun().set_spec_lock_(True)

    def relink(self, batch: TensorDictBase) -> TensorDictBase:
        linked = self.relinker(batch)
        if not len(linked):
            raise UserError(
                f"no transition closed in {batch.shape[1]} steps of each world; collect more frames a batch"
            )
        return linked


class _SemiMdpPpo(_SemiMdp):
    def process_batch(self, group: str, batch: TensorDictBase) -> TensorDictBase:
        # TorchRL's GAE is quadratic with a discount for each step, or else loops in Python. So it gets rows of
        # one transition, whose advantage is the TD error, and those are summed along each train's way here.
        self.get_loss_and_updater(group)[0].value_estimator.vectorized = False
        linked = super().process_batch(group, self.relink(batch).unsqueeze(1)).squeeze(1)
        rows, discounts = linked[group], self.experiment_config.gamma ** linked["steps_to_next_obs"]
        carried = self.lmbda * discounts * ~linked["next", group, "done"]
        advantages = _sum_backwards(*(each.reshape(-1).cpu().numpy() for each in (rows["advantage"], carried)))
        rows["advantage"] = torch.from_numpy(advantages).view_as(carried)
        rows["value_target"] = rows["advantage"] + rows["state_value"]
        # The count of closed transitions varies, and a short batch would leave older ones in the buffer.
        self.experiment.replay_buffers[group].empty()
        return linked.exclude("next", "decision")


@kernel
def _sum_backwards(errors: np.ndarray, carried: np.ndarray) -> np.ndarray:
    sums = errors.copy()
    for row in range(len(sums) - 2, -1, -1):
        sums[row] += carried[row] * sums[row + 1]
    return sums


class SemiMdpIppo(_SemiMdpPpo, Ippo):
    """The critic sees the deciding switch's observation."""


class SemiMdpMappo(_SemiMdpPpo, Mappo):
    """The critic sees the env's `state`, relinked like the observation."""


class SemiMdpIql(_SemiMdp, Iql):
    """Deep Q-routing: the target is r + gamma^tau * the best allowed Q at the train's next switch."""

    def process_batch(self, group: str, batch: TensorDictBase) -> TensorDictBase:
        return self.relink(batch).exclude("decision")


@dataclass
class SemiMdpConfig(AlgorithmConfig):
    """`Relinker` explains `bootstrap_truncation`. By default it is on unless the rewards pay for the horizon."""

    bootstrap_truncation: bool | None = None

    @classmethod
    def get_from_yaml(cls, path: str | None = None) -> Self:
        """By default, BenchMARL's settings for the stock algorithm."""
        return super().get_from_yaml(path) if path else cls(**asdict(cls.__bases__[-1].get_from_yaml()))  # type: ignore[attr-defined]


@dataclass
class SemiMdpIppoConfig(SemiMdpConfig, IppoConfig):
    @staticmethod
    def associated_class() -> type[Algorithm]:
        return SemiMdpIppo


@dataclass
class SemiMdpMappoConfig(SemiMdpConfig, MappoConfig):
    @staticmethod
    def associated_class() -> type[Algorithm]:
        return SemiMdpMappo


@dataclass
class SemiMdpIqlConfig(SemiMdpConfig, IqlConfig):
    @staticmethod
    def associated_class() -> type[Algorithm]:
        return SemiMdpIql


SEMI_MDP_ALGORITHMS: dict[str, type[SemiMdpConfig]] = {
    "semi_mdp_ippo": SemiMdpIppoConfig,
    "semi_mdp_mappo": SemiMdpMappoConfig,
    "semi_mdp_iql": SemiMdpIqlConfig,
}
