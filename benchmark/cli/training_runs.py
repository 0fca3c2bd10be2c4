"""What `train` and `benchmarl` tell of a finished run, and of a sweep."""

import shlex
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from tabulate import tabulate

from switchfl.support.files import write_atomically

from ..learners.job import Trained
from ..own_code import is_own_name
from ..results.tables import to_csv
from ..routers.checkpoint import BEST
from ..routers.configs import shipped_routers
from .overrides import OWN
from .present_job import swept_values


class Delivered(float):
    """A run's best share delivered on validation, which a sweeper maximises.

    `row` is for the sweep's table, and `settings` are those that its router needs.
    """

    folder: Path
    row: dict[str, Any]
    settings: dict[str, str]


def report_run(trained: Trained, router: str, observer: str) -> Delivered:
    """Print how a run went, and the command that evaluates it."""
    folder, training = trained
    budget, figures, hydra = training.budget, training.validation, HydraConfig.get()
    settings = {"checkpoint": str(folder / BEST)} | ({"observer": observer} if is_own_name(observer) else {})
    suite = hydra.runtime.choices["suite"]
    router = router if router in shipped_routers() else "YOUR_ROUTER"
    evaluate = ["switchfl", "run", f"router={router}", *(f"router.{key}={value}" for key, value in settings.items())]
    evaluate.append(f"suite={'YOUR_SUITE.yaml' if suite.startswith(OWN) else suite}")
    evaluate += [each.removeprefix("++") for each in hydra.overrides.task if each.lstrip("+~").startswith("suite.")]
    if training.settings.get("tied_to"):
        evaluate.append(f"tasks={','.join(training.tasks)}")
    print(
        f"{training.learner} ran {budget.iterations} iterations in {budget.wall_seconds:.0f} s"
        f" ({budget.cpu_seconds:.0f} s of CPU). Iteration {training.iteration} did best on validation:"
        f" {figures['delivered']:.1%} delivered, score {figures['score']:.3f}.\n"
        f"Checkpoint and curves are in {folder}. To evaluate:\n  {shlex.join(evaluate)}"
    )
    delivered = Delivered(figures["delivered"])
    delivered.folder, delivered.settings = folder, settings
    delivered.row = swept_values() | figures | {"cpu_seconds": budget.cpu_seconds, "folder": str(folder)}
    delivered.row["options"] = " ".join(hydra.overrides.task)
    return delivered


def report_sweep(runs: list[Delivered], folder: Path | None) -> None:
    if not (runs and folder):
        return
    shown = [{key: _shown(value) for key, value in run.row.items() if key != "options"} for run in runs]
    print(tabulate(shown, "keys", disable_numparse=True))
    write_atomically(folder / "runs.csv", to_csv([run.row for run in runs]))
    print(f"This table is in {folder / 'runs.csv'}")


def _shown(value: object) -> object:
    """Figures are rounded, and swept values stay as they were typed."""
    return f"{value:.3f}" if isinstance(value, float) else value
