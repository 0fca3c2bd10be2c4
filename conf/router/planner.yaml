_target_: switchfl_benchmark.routers.planner.planner
iterations: 3000 # of neighbourhood search on an episode's first plan
repair_iterations: 4 # after a breakdown, for each train that it delays
