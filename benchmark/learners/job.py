"""One training run, from the options of `conf/train.yaml` to a checkpoint."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from switchfl import RULES_VERSION
from switchfl.support.cores import thread_count

from ..own_code import own_code_digest
from ..results.provenance import provenance
from ..routers.checkpoint import Training, feature_names
from ..suites import Suite, load_suite
from .checkpoint import load_start
from .learner import TrainingSet
from .loading import load_learner
from .options import MAX_SCENARIOS, TrainOptions
from .training import train

_PLANNED = {"seed", "iterations", "validate_every", "training_scenarios", "validation_scenarios", "device"}


class Trained(NamedTuple):
    folder: Path
    training: Training


def run_job(options: TrainOptions) -> Trained:
    """Train in a folder under `options.out` that is named after the plan, so that the same options resume."""
    suite = load_suite(options.suite).select(options.tasks)
    return train_learner(options, suite, *load_learner(options.learner))


def train_learner(
    options: TrainOptions, suite: Suite, name: str, make_learner: Any, settings: dict[str, Any]
) -> Trained:
    """`run_job` for a learner that is already loaded: `make_learner(training_set, **settings)`."""
    warm_start = None if options.warm_start is None else load_start(options.warm_start)
    threads = thread_count(options.workers, MAX_SCENARIOS)
    tasks = {task: suite.training_scenarios(task, range(options.training_scenarios), threads) for task in suite.tasks}
    hold = options.hold or make_learner.default_hold
    training_set = TrainingSet(tasks, suite.departures, options.seed, options.device, threads, warm_start, hold)
    learner = make_learner(training_set, **settings)
    indices = range(options.validation_scenarios)
    validation = {task: suite.validation_scenarios(task, indices, threads) for task in suite.tasks}
    modules = (type(each).__module__ for each in (learner, learner.observer))
    code = [provenance(RULES_VERSION).code, own_code_digest(*modules), warm_start and warm_start.digest]
    plan = Training(
        learner=name,
        settings=settings,
        observer=type(learner.observer).__name__,
        features=feature_names(learner.observer),
        network=learner.network,
        hold=hold,
        sampled=learner.sampled,
        code=_digest(code),
        suite=suite.name,
        suite_version=suite.version,
        recipe=_digest([suite.departures, *(task.model_dump(mode="json") for task in suite.tasks.values())]),
        tasks=list(suite.tasks),
        warm_start=warm_start.training if warm_start else None,
        **options.model_dump(include=_PLANNED),
    )
    suite_word = re.sub(r"\W", "_", suite.name[:40])
    # The plan holds neither the suite's score nor the content of a user's map, but each scenario's hash covers both.
    run_hash = _digest([plan.plan(), *(scenarios[0].content_hash for scenarios in validation.values())])
    folder = options.out / f"{name}-{suite_word}-seed{plan.seed}-{run_hash:.8}"
    return Trained(folder, train(learner, validation, plan, folder, options.minutes, options.save_seconds).training)


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]
