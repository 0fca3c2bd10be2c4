"""The simplest routers, as targets for Hydra."""

from switchfl.baselines import COMPILED_BASELINES

random = COMPILED_BASELINES["random"]
shortest_path = COMPILED_BASELINES["shortest_path"]
hold = COMPILED_BASELINES["hold"]
