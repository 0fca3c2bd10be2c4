_target_: switchfl_benchmark.routers.baselines.hold
