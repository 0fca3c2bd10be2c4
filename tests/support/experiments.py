"""BenchMARL experiments that take a fraction of a second."""

import shlex
from pathlib import Path

import torch
from runs import switchfl

from switchfl.engine.state import STOP

OWN_LEARNING = Path(__file__).with_name("own_learning.py")
TINY = {
    "evaluation_interval": 120,
    "on_policy_minibatch_size": 30,
    "on_policy_n_minibatch_iters": 1,
    "off_policy_n_optimizer_steps": 2,
    "off_policy_train_batch_size": 16,
    "off_policy_memory_size": 120,
    **{f"{kind}_policy_collected_frames_per_batch": 60 for kind in ("on", "off")},
    **{f"{kind}_policy_n_envs_per_worker": 3 for kind in ("on", "off")},
}
TINY_OPTIONS = [
    *(f"experiment.{name}={value}" for name, value in TINY.items()),
    *("frames=120", "training_scenarios=3", "validation_scenarios=2"),
]


def trained(*options):
    """The run's folder, and the arguments of the command that it printed."""
    keys = {option.partition("=")[0] for option in options}
    finished = switchfl("benchmarl", *(each for each in TINY_OPTIONS if each.partition("=")[0] not in keys), *options)
    assert finished.code == 0, finished.err
    _, *command = shlex.split(finished.out.splitlines()[-1])
    return Path(command[2].partition("=")[2]).parent, command


def always_stop(tensordict):
    for group in {"trains", "switches"}.intersection(tensordict.keys()):
        tensordict[group, "action"] = torch.full(tensordict[group].shape, STOP)
    return tensordict
