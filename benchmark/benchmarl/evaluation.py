"""Makes any BenchMARL `Experiment` on our tasks play each validation scenario once, and log our figures."""

from typing import Any

import numpy as np
import torch
from benchmarl.experiment import Callback, Experiment
from tensordict import TensorDictBase
from torchrl.data import Unbounded
from torchrl.envs import TransformedEnv

from ..torchrl import GROUP, BatchedSwitchEnv
from ..torchrl.slots import MaskedRandomActions
from ..torchrl.worlds import Worlds
from .delivered import final_figures, keep_earlier_validations, log_validation
from .internals import with_recurrent_state
from .models import loop_instead_of_vmap


class Validation(Callback):
    @classmethod
    def join(cls, experiment: Experiment) -> None:
        callback = cls()
        callback.experiment, experiment.callbacks = experiment, [callback, *experiment.callbacks]

    def on_setup(self) -> None:
        experiment = self.experiment
        for loss in experiment.losses.values():
            loop_instead_of_vmap(loss)
        # A `TransformedEnv` starts unlocked, and then works out all its keys again on every step.
        (experiment.rollout_env if experiment.config.collect_with_grad else experiment.collector.env).set_spec_lock_()
        if experiment.logger is None:  # a `SteppedExperiment`, which is validated from outside
            return
        keep_earlier_validations(experiment)
        env = experiment.task.validation_env(experiment)
        if experiment.model_config.is_rnn:
            env = with_recurrent_state(env, experiment)
        experiment.test_env.close()
        experiment.test_env = _OneEpisodeEach(env, auto_unwrap=True)

    def on_evaluation_end(self, rollouts: list[TensorDictBase]) -> None:
        log_validation(self.experiment, *(final_figures(rollouts, name) for name in ("delivered", "score")))


class _OneEpisodeEach(TransformedEnv):
    """BenchMARL would play a batched env on for `max_steps`."""

    def rollout(self, *arguments: Any, **options: Any) -> TensorDictBase:
        return super().rollout(*arguments, **options | {"break_when_any_done": False, "break_when_all_done": True})


class ScoredBatchedEnv(BatchedSwitchEnv, MaskedRandomActions):
    """With `score` beside `delivered`."""

    def _make_specs(self) -> None:
        super()._make_specs()
        self.observation_spec["score"] = Unbounded(self.batch_size)

    def _tensordict(self, worlds: Worlds, **more: Any) -> TensorDictBase:
        score = np.zeros(self.batch_size, np.float32)
        if "reward" in more:  # a step, not a reset
            score[worlds.info["_outcomes"]] = worlds.info["outcomes"]["score"]
        result = super()._tensordict(worlds, **more)
        # A `TransformedEnv` passes `rand_action` on only while its copy of the spec is equal.
        self.full_action_spec[GROUP, "action"].update_mask(None)
        return result.set("score", torch.from_numpy(score))
