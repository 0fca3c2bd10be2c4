"""Flatland's official deadlock-avoidance heuristic, as a target for Hydra."""

try:
    from flatland_baselines.deadlock_avoidance_heuristic.policy.deadlock_avoidance_policy import (
        DeadlockAvoidanceHeuristics,
    )
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}; this needs `pip install 'switchfl[reference]'`", name=error.name) from None

__all__ = ["DeadlockAvoidanceHeuristics"]
