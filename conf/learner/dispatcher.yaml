# @package _global_
defaults:
  - mappo
  - override /rewards@learner.rewards: clearing
  - _self_

learner:
  name: dispatcher
  observer: clearance
  network:
    cells: [128, 64]
  trains: 4500
  size_bias: 0.85
  minibatch: 2048
  learning_rate: 0.0014
  entropy: 0.015

iterations: 1000
validate_every: 125
training_scenarios: 256
validation_scenarios: 12
