_target_: switchfl_benchmark.flatland.heuristic.DeadlockAvoidanceHeuristics
obs_builder: flatland.envs.observations.FullEnvObservation
seed: 0
