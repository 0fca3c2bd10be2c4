"""The options of a training run. `conf/train.yaml` and `conf/benchmarl.yaml` have the commands' defaults."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveInt

from switchfl.simulation.holding import Hold, as_hold

from ..documents import Cores, Document, Tasks, UserPath

MAX_SCENARIOS = 100_000
_Config = dict[str, Any]
_OUT = "each run gets a folder in here"
_SEED = "the same options and seed give the same weights"


class SharedOptions(Document):
    """Those of both commands."""

    suite: _Config | str = Field(examples=["SUITE"], description="a name below, or your own YAML file")
    tasks: Tasks = None
    seed: int = Field(0, ge=0, lt=2**63, description=_SEED)
    minutes: float | None = Field(None, gt=0, examples=["N"], description="a budget of wall-clock time")
    training_scenarios: int = Field(64, ge=1, le=MAX_SCENARIOS, examples=["N"], description="for each task")
    validation_scenarios: int = Field(10, ge=1, le=MAX_SCENARIOS, examples=["N"], description="for each task")
    hold: Annotated[Hold, BeforeValidator(as_hold)] | None = Field(
        None, examples=["[16,3]"], description="ticks that a STOP lasts, before departure and on the map"
    )
    workers: Cores = None
    save_seconds: float = Field(10, ge=0, description="the most work that a kill can lose, beside one iteration")
    out: UserPath = Field(Path("runs/train"), description=_OUT)


class TrainOptions(SharedOptions):
    learner: _Config = Field(examples=["LEARNER"], description="a name below")
    iterations: int | None = Field(
        None, ge=0, examples=["N"], description="how long to train; null to train until the minutes are spent"
    )
    validate_every: int = Field(10, ge=1, examples=["N"], description="iterations between validations")
    warm_start: str | None = Field(
        None, examples=["CHECKPOINT"], description="a file, a run's folder, the name of shipped weights, or preset"
    )
    device: str = Field("cpu", description="for the learners that use torch")


class ExperimentOptions(SharedOptions):
    """Those of a BenchMARL experiment. They stand here because reading them must need no torch."""

    algorithm: _Config = Field(examples=["ALGORITHM"], description="a name below")
    model: _Config = Field(
        examples=["MODEL"],
        description="a name below; with BenchMARL's own sizes, layers/mlp, layers/gru, layers/lstm, layers/gnn, "
        "layers/deepsets or sequence. model@critic_model= chooses the critic's, and pooled is only for that",
    )
    rewards: _Config = Field(examples=["REWARDS"], description="a name below, or FILE.py:NAME")
    critic_model: _Config
    experiment: _Config
    frames: PositiveInt = Field(examples=["N"], description="the budget, in steps of one world")
    layout: str | None = Field(
        None, examples=["LAYOUT"], description="per_train or per_switch; the semi_mdp algorithms have batched"
    )
    observer: str = Field(
        "lookahead", description="or dispatch, clearance, standard, distance, located_lookahead or FILE.py:NAME"
    )
    neighbours: PositiveInt | None = Field(
        None, examples=["4"], description="how many a slot sees in graph and set models"
    )
    seed: int = Field(0, ge=0, lt=2**32, description=_SEED)
    workers: PositiveInt = Field(1, description="how many cores to use; networks this small gain little from more")
    out: UserPath = Field(Path("runs/benchmarl"), description=_OUT)
