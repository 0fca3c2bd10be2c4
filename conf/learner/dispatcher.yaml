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
  trains: 3000
  size_bias: 1.0
  minibatch: 2048
  entropy: 0.015

iterations: 480
validate_every: 80
training_scenarios: 128
validation_scenarios: 6
