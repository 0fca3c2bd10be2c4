# @package _global_
defaults:
  - /rewards@learner.rewards: learning
  - _self_

learner:
  name: iql
  _target_: switchfl_benchmark.benchmarl.learners:Iql
  rewards: # One tick of waiting must cost more than the error of a Q-value, or the greedy policy waits for ever.
    stop_penalty: 15.0
    deadlock_penalty: 3.0
  worlds: 256
  steps: 128 # choices in each world and iteration
  updates: 48 # in each iteration
  minibatch: 512
  memory: 400000 # transitions
  gamma: 0.998 # for each tick
  exploration: 0.02 # the share of random actions
  target_rate: 0.05 # how far the target network follows in each update
  units: 16 # of the exit scorer's hidden layer; a warm start brings its own
  advantage_scale: 0.3 # an exit's Q-value exceeds STOP's by this times its score
  value_cells: [64, 64] # the layers that give STOP's Q-value
  learning_rate: 0.002 # falls linearly to 0

iterations: 60
validate_every: 5
training_scenarios: 48
validation_scenarios: 16
