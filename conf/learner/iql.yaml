# @package _global_
defaults:
  - /rewards@learner.rewards: learning
  - _self_

learner:
  name: iql
  _target_: switchfl_benchmark.benchmarl.learners.Iql
  worlds: 256
  steps: 128 # decisions in each world and iteration
  updates: 64 # in each iteration
  minibatch: 1024
  memory: 500000 # transitions
  gamma: 0.998 # for each tick
  exploration: 0.02 # the share of random actions
  target_rate: 0.05 # how far the target network follows in each update
  units: 16 # of the exit scorer's hidden layer; a warm start brings its own
  advantage_scale: 0.05 # an exit's Q-value exceeds STOP's by this times its score
  value_cells: [64, 64] # the layers that give STOP's Q-value
  learning_rate: 0.002 # falls linearly to 0

iterations: 300
validate_every: 20
