_target_: switchfl_benchmark.routers.planner.planner
iterations: 5000 # of neighbourhood search on an episode's first plan
repair_iterations: 6 # after a breakdown, for each train that it delays
