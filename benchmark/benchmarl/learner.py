"""A BenchMARL experiment as a `Learner`, so that it shares `train`'s validation, checkpoints and resuming."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from benchmarl.models.common import Model

from switchfl import Scenario
from switchfl.engine.network import network_of
from switchfl.engine.state import OUTCOME
from switchfl.simulation import Simulation

from ..learners.learner import Learner, TrainingSet
from ..routers.checkpoint import Arrays
from ..routers.interface import Briefing
from ..runner.episodes import drive
from .delivered import log_validation, shares_by_task
from .router import PolicySpec, load_tensors, policy_router, tensors_of
from .stepped import SteppedExperiment

LOG_FOLDER = "benchmarl"


class ExperimentLearner(Learner):
    """The state leaves out the replay buffer and the episodes under way, so a resumed run begins those afresh."""

    def __init__(self, course: TrainingSet, experiment: SteppedExperiment, policy_spec: PolicySpec) -> None:
        super().__init__(course)
        self.experiment, self.policy_spec, self.observer = experiment, policy_spec, experiment.task.observer
        self.sampled = policy_spec.sampled
        self._modules = {"loss": experiment.losses[experiment.group], "policy": experiment.policy}

    def log_to(self, folder: Path) -> None:
        self.experiment.log_to(folder / LOG_FOLDER)

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        torch.manual_seed(int(rng.integers(2**63)))
        batch, losses = self.experiment.iterate()
        return losses | shares_by_task(batch, list(self.course.tasks)) | {"frames": self.experiment.total_frames}

    def weights(self) -> Arrays:
        policy = self.experiment.algorithm.get_policy_for_loss(self.experiment.group)
        return tensors_of(next(module for module in policy.modules() if isinstance(module, Model)))

    def state(self) -> Arrays:
        experiment = self.experiment
        state = {"counters": np.array([experiment.n_iters_performed, experiment.total_frames])}
        for part, module in self._modules.items():
            state |= {f"{part}/{name}": array for name, array in tensors_of(module).items()}
        for loss, optimizer in experiment.optimizers[experiment.group].items():
            for number, moments in optimizer.state_dict()["state"].items():
                state |= {f"adam/{loss}/{number}/{name}": each.cpu().numpy() for name, each in moments.items()}
        return state

    def restore(self, state: Arrays) -> None:
        experiment = self.experiment
        experiment.n_iters_performed, experiment.total_frames = state["counters"].tolist()
        for part, module in self._modules.items():
            load_tensors(module, {name: state[f"{part}/{name}"] for name in tensors_of(module)})
        for loss, optimizer in experiment.optimizers[experiment.group].items():
            moments: dict[int, dict[str, torch.Tensor]] = {}
            for key in filter(lambda key: key.startswith(f"adam/{loss}/"), state):
                *_, number, name = key.split("/")
                moments.setdefault(int(number), {})[name] = torch.tensor(state[key])
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        experiment.collector.update_policy_weights_()
        experiment.collector.init_random_frames = max(
            experiment.collector.init_random_frames - experiment.total_frames, 0
        )

    def play(self, scenarios: Sequence[Scenario]) -> np.recarray:
        """As `switchfl run` will play the checkpoint."""
        course, outcomes, seeds = self.course, [], itertools.count()
        router = policy_router(self.policy_spec, self.weights(), self.observer, course.hold)
        for _, alike in itertools.groupby(scenarios, lambda scenario: len(scenario.trains)):
            simulations = [Simulation([each], course.departures, self.observer, hold=course.hold) for each in alike]
            briefings = [
                Briefing("", network_of(each.scenario), course.departures, next(seeds)) for each in simulations
            ]
            router.begin(briefings[0])
            drive(router, self.observer, simulations, briefings)
            outcomes += [simulation.outcome() for simulation in simulations]
        played = np.array(outcomes, OUTCOME).view(np.recarray)
        log_validation(self.experiment, played["delivered"] / played["trains"], played["score"].copy())
        return played
