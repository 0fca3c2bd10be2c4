_target_: switchfl_benchmark.routers.exit_scorer.trained_scorer
learner: mappo
checkpoint: null
