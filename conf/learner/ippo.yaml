# @package _global_
defaults:
  - /rewards@learner.rewards: learning
  - _self_

learner:
  name: ippo
  _target_: switchfl_benchmark.benchmarl.learners:Ippo
  worlds: 128
  steps: 1024 # choices in each world and iteration; with few, credit does not reach far along a train's way
  epochs: 1
  minibatch: 2048
  gamma: 0.998 # for each tick
  gae_lambda: 0.98
  entropy: 0.0
  units: 16 # of the exit scorer's hidden layer; a warm start brings its own
  sharpness: 4.0 # turns scores into logits while training; the router takes the best score
  critic_cells: [64, 64]
  learning_rate: 0.008 # falls linearly to 0
  critic_learning_rate: 0.002
  critic_head_start: 0.04 # the share of iterations in which only the critic learns

iterations: 16
validate_every: 2
training_scenarios: 48
validation_scenarios: 16
