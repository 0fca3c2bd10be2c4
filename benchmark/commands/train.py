"""`switchfl train`: train a learner on a suite, once or as a sweep."""

import shlex
from typing import Any

from omegaconf import DictConfig, OmegaConf

from switchfl.utils.files import write_atomically

from ..documents import validated
from ..hydra_app import launch
from ..overrides import OWN


class Delivered(float):
    """A run's best share delivered on validation, which a sweeper maximises. `row` is for the sweep's table."""

    row: dict[str, Any]


def main(arguments: list[str]) -> int:
    runs, sweep_folder = launch("train", _job, arguments)
    if runs and sweep_folder:
        from tabulate import tabulate

        from ..results.tables import to_csv

        rows = [run.row for run in runs]
        print(tabulate(rows, "keys", floatfmt=".3f"))
        write_atomically(sweep_folder / "runs.csv", to_csv(rows))
        print(f"This table is in {sweep_folder / 'runs.csv'}")
    return 0


def _job(config: DictConfig) -> Delivered:
    from hydra.core.hydra_config import HydraConfig

    from ..learners.checkpoint import BEST
    from ..learners.job import TrainOptions, run_job

    given: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    given.pop("workers", None)  # a launcher's, which `threads` follows
    options = validated(TrainOptions, given, "train")
    folder, training = run_job(options)
    budget, figures = training.budget, training.validation
    suite = HydraConfig.get().runtime.choices["suite"]
    evaluate = ["switchfl", "run", f"router={training.learner}", f"router.checkpoint={folder / BEST}"]
    evaluate.append(f"suite={'YOUR_SUITE.yaml' if suite.startswith(OWN) else suite}")
    print(
        f"{training.learner} ran {budget.iterations} iterations in {budget.wall_seconds:.0f} s"
        f" ({budget.cpu_seconds:.0f} s of CPU). Iteration {training.iteration} did best on validation:"
        f" {figures['delivered']:.1%} delivered, score {figures['score']:.3f}.\n"
        f"Checkpoint and curves are in {folder}. To evaluate:\n  {shlex.join(evaluate)}"
    )
    delivered = Delivered(figures["delivered"])
    overrides = " ".join(HydraConfig.get().overrides.task)
    delivered.row = {"options": overrides, **figures, "cpu_seconds": budget.cpu_seconds, "folder": str(folder)}
    return delivered
