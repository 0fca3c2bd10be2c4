_target_: switchfl_benchmark.routers.q_routing.QRouting
checkpoint: null
