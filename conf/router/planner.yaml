_target_: switchfl_benchmark.routers.planner.planner
iterations: 3000 # of neighbourhood search on an episode's first plan
repair_iterations: 4 # after a breakdown, for each train that it delays
# For timetables with stops, whose plan rolls forward. All three are in ticks.
planned_ahead: 300 # a train is planned this long before it is due
renewal_pause: 4 # between two renewals of the plan
tolerated_delay: 100 # a train that others would delay by more is kept off the map for now
