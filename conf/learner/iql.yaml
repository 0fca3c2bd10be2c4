# @package _global_
defaults:
  - /network: mlp
  - /rewards@learner.rewards: dispatching
  - _self_

learner: # `ippo.yaml` describes the settings that the two share
  name: iql
  _target_: switchfl_benchmark.neural.iql:Iql
  observer: dispatch
  sampled: false
  trains: 1500
  epochs: 1
  minibatch: 1024
  gamma: 1.0
  gae_lambda: 0.9
  critic_cells: [64, 64]
  learning_rate: 0.002
  temperature: 0.01 # the difference in Q-value that makes an action e times as likely to be tried

iterations: 300
validate_every: 60
validation_scenarios: 4
