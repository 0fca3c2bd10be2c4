_target_: switchfl_benchmark.routers.lookahead.lookahead
