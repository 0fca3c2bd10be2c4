_target_: switchfl_benchmark.routers.preset.preset
