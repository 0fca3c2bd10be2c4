"""The learners `ippo`, `mappo` and `iql`. Their files in `conf/learner` describe the settings."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from benchmarl.models import MlpConfig
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from switchfl.compiled_router import CompiledRouter
from switchfl.lookahead import LookaheadObserver

from ..cli import UserError
from ..documents import one_line, validated
from ..learners.checkpoint import Arrays
from ..learners.learner import Course, Learner, Share
from ..learners.scorer_start import first_weights
from ..routers.exit_scorer import exit_scorer
from ..torchrl import GROUP, Rewards
from .algorithms import SemiMdpIppoConfig, SemiMdpIqlConfig, SemiMdpMappoConfig
from .defaults import experiment_config
from .scorer_model import ExitScorerConfig, ExitScorerModel
from .stepped import CourseTask, SteppedExperiment, isolated


class _BenchMarlLearner(Learner):
    """Trains the exit scorer.

    Its worlds run on from one iteration to the next, and are not saved. A resumed run starts them afresh, so
    it goes on from the same weights and optimiser state, but not to the last digit of an unbroken run.
    """

    observer = LookaheadObserver()
    _starts_preset = True

    def _build(
        self, algorithm: Any, model: ExitScorerConfig, critic: MlpConfig | None, rewards: Any, **settings: Any
    ) -> None:
        course = self.course
        try:
            torch.zeros(1, device=course.device).item()
        except (RuntimeError, AssertionError) as error:  # torch asserts that it was built for the device
            raise UserError(f"torch cannot use the device {course.device!r}: {one_line(error, 120)}") from None
        rng = np.random.default_rng(course.seed)
        start = first_weights(course.warm_start, model.units, rng, self._starts_preset)
        paid = validated(Rewards, rewards, "learner.rewards")
        algorithm.bootstrap_truncation = paid.truncation_penalty == 0
        task = CourseTask(course, paid, state=algorithm.has_centralized_critic())
        config = experiment_config(evaluation=False, max_n_frames=2**62, train_device=course.device, **settings)
        with isolated(int(rng.integers(2**31))):
            model = replace(model, units=len(start["output"]))
            self.experiment = SteppedExperiment(task, algorithm, model, int(rng.integers(2**31)), config, critic)
        policy = self.experiment.algorithm.get_policy_for_loss(GROUP)
        self._scorer = next(module for module in policy.modules() if isinstance(module, ExitScorerModel))
        self._scorer.load_weights(start)
        self.experiment.collector.update_policy_weights_()

    def _iterate(self, rng: np.random.Generator, learning_rates: dict[str, float]) -> dict[str, float]:
        for loss, rate in learning_rates.items():
            self.experiment.optimizers[GROUP][loss].param_groups[0]["lr"] = rate
        with isolated(int(rng.integers(2**31))):
            return self.experiment.iterate()

    def weights(self) -> Arrays:
        return self._scorer.weights()

    def state(self) -> Arrays:
        return self.experiment.arrays()

    def restore(self, state: Arrays) -> None:
        self.experiment.load_arrays(state)

    def router(self) -> CompiledRouter:
        return exit_scorer(self.weights())


class Ippo(_BenchMarlLearner):
    algorithm: ClassVar[Any] = SemiMdpIppoConfig

    def __init__(
        self,
        course: Course,
        rewards: dict[str, Any],
        worlds: PositiveInt,
        steps: PositiveInt,
        epochs: PositiveInt,
        minibatch: PositiveInt,
        gamma: Share,
        gae_lambda: Share,
        entropy: NonNegativeFloat,
        units: PositiveInt,
        sharpness: PositiveFloat,
        critic_cells: list[PositiveInt],
        learning_rate: PositiveFloat,
        critic_learning_rate: PositiveFloat,
        critic_head_start: Share,
    ) -> None:
        super().__init__(course)
        self._rates, self._head_start = (learning_rate, critic_learning_rate), critic_head_start
        self._build(
            replace(self.algorithm.get_from_yaml(), lmbda=gae_lambda, entropy_coef=entropy, minibatch_advantage=True),
            ExitScorerConfig(units, sharpness),
            MlpConfig(num_cells=critic_cells, layer_class=torch.nn.Linear, activation_class=torch.nn.ReLU),
            rewards,
            gamma=gamma,
            on_policy_n_envs_per_worker=worlds,
            on_policy_collected_frames_per_batch=worlds * steps,
            on_policy_n_minibatch_iters=epochs,
            on_policy_minibatch_size=minibatch,
        )

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        actor, critic = self._rates
        actor *= (1 - progress) * (progress >= self._head_start)
        return self._iterate(rng, {"loss_objective": actor, "loss_critic": critic})


class Mappo(Ippo):
    algorithm = SemiMdpMappoConfig


class Iql(_BenchMarlLearner):
    _starts_preset = False  # Preset scores are no Q-values, so every action starts out equal.

    def __init__(
        self,
        course: Course,
        rewards: dict[str, Any],
        worlds: PositiveInt,
        steps: PositiveInt,
        updates: PositiveInt,
        minibatch: PositiveInt,
        memory: PositiveInt,
        gamma: Share,
        exploration: Share,
        target_rate: Annotated[float, Field(gt=0, le=1)],
        units: PositiveInt,
        advantage_scale: PositiveFloat,
        value_cells: Annotated[list[PositiveInt], Field(min_length=1)],
        learning_rate: PositiveFloat,
    ) -> None:
        super().__init__(course)
        self._learning_rate = learning_rate
        self._build(
            SemiMdpIqlConfig.get_from_yaml(),
            ExitScorerConfig(units, advantage_scale, value_cells),
            None,
            rewards,
            gamma=gamma,
            polyak_tau=target_rate,
            exploration_eps_init=exploration,
            exploration_eps_end=exploration,
            exploration_anneal_frames=1,
            off_policy_n_envs_per_worker=worlds,
            off_policy_collected_frames_per_batch=worlds * steps,
            off_policy_n_optimizer_steps=updates,
            off_policy_train_batch_size=minibatch,
            off_policy_memory_size=memory,
        )

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        return self._iterate(rng, {"loss": self._learning_rate * (1 - progress)})
