_target_: switchfl_benchmark.routers.learned.trained_router
learner: mappo
checkpoint: null
