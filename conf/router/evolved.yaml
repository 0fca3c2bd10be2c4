_target_: switchfl_benchmark.routers.exit_scorer.trained_scorer
learner: evolved
checkpoint: null
