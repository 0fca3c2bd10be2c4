"""The share of trains delivered and the score, read from BenchMARL's batches and written to its logs."""

import json
from collections.abc import Sequence

import numpy as np
import torch
from benchmarl.experiment import Callback, Experiment
from tensordict import TensorDictBase

from switchfl.support.files import write_atomically

from ..results.ranking import rank_key


def shares_by_task(batch: TensorDictBase, tasks: Sequence[str]) -> dict[str, float]:
    """Means over the episodes that end within `batch`, as `delivered` and `delivered/TASK`."""
    ended = batch["next", "done"].squeeze(-1)
    shares, numbers = batch["next", "delivered"][ended], batch["next", "task"][ended]
    by_task = {f"delivered/{tasks[number]}": shares[numbers == number] for number in numbers.unique().tolist()}
    return {name: values.mean().item() for name, values in ({"delivered": shares} | by_task).items() if len(values)}


def final_figures(rollouts: list[TensorDictBase], name: str) -> np.ndarray:
    """Of each rollout's first episode. One that is cut short counts as 0."""
    return np.array([each["next", name][each["next", "done"].squeeze(-1)][:1].sum().item() for each in rollouts])


def log_validation(experiment: Experiment, delivered: np.ndarray, score: np.ndarray) -> None:
    """BenchMARL's plots show `return`, so in the JSON log that is the share delivered."""
    means = {"eval/delivered": float(delivered.mean()), "eval/score": float(score.mean())}
    experiment.logger.log(means, step=experiment.n_iters_performed)
    if not (writer := experiment.logger.json_writer):
        return
    frames, run = experiment.total_frames, writer.run_data
    metrics = {"return": delivered, "delivered": delivered, "score": score}
    step = frames // experiment.config.evaluation_interval
    writer.write(frames, {name: torch.from_numpy(values) for name, values in metrics.items()}, step)
    # marl-eval means the best evaluation by these, where BenchMARL keeps the best single episode.
    steps = [figures for name, figures in run.items() if name.startswith("step_")]
    best = min(steps, key=lambda figures: rank_key(np.mean(figures["delivered"]), np.mean(figures["score"])))
    run["absolute_metrics"] = {name: [np.mean(values)] for name, values in best.items() if name != "step_count"}
    write_atomically(writer.path, json.dumps(writer.data).encode())


def keep_earlier_validations(experiment: Experiment) -> None:
    """BenchMARL begins the JSON log of a resumed run afresh."""
    if (writer := experiment.logger.json_writer) and writer.path.exists():
        earlier = json.loads(writer.path.read_bytes())
        while "absolute_metrics" not in earlier:  # environment, task, algorithm, seed
            (earlier,) = earlier.values()
        writer.run_data.update(earlier)


class LogDelivered(Callback):
    """Keeps each evaluation's mean share delivered in `shares`. The tasks log it themselves."""

    def __init__(self) -> None:
        super().__init__()
        self.shares: list[float] = []

    def on_evaluation_end(self, rollouts: list[TensorDictBase]) -> None:
        self.shares.append(float(final_figures(rollouts, "delivered").mean()))
