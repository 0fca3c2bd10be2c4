_target_: switchfl_benchmark.benchmarl.router.benchmarl_router
checkpoint: null
