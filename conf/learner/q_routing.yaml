# @package _global_
learner:
  name: q_routing
  _target_: switchfl_benchmark.learners.q_routing.QRoutingLearner
  trains_per_task: 3000 # played in each iteration
  shared_phase: 0.075 # the share of iterations in which all switches learn one table
  gamma: 0.98 # for each tick
  stop_penalty: 0.0 # in ticks of delay, like the next two
  most_ticks_lost: 30.0 # the most that one transition can cost
  deadlock_penalty: 100.0
  exploration: 0.3 # the chance of a random allowed action; it halves over the run
  value_rate: 0.002 # the smallest step of a whole row
  action_rate: 0.0005 # the smallest step of one action
  prior_tries: 200.0 # how many tries an action's first value counts for

iterations: 80
validate_every: 5
training_scenarios: 128
validation_scenarios: 50
