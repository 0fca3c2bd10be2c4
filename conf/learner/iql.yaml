# @package _global_
defaults:
  - /network: exits
  - /rewards@learner.rewards: dispatching
  - _self_

learner: # `ippo.yaml` describes the settings that the two share
  name: iql
  _target_: switchfl_benchmark.neural.iql:Iql
  observer: dispatch
  sampled: false
  rewards: # Larger ones would swamp the small differences between actions, and no train would depart.
    deadlock_toll: 3.0
    blocking_toll: 2.0
  trains: 700
  size_bias: 2.5
  epochs: 1
  minibatch: 256
  gamma: 1.0
  gae_lambda: 0.7
  critic_cells: [64, 64]
  learning_rate: 0.002
  temperature: 0.03 # the difference in Q-value that makes an action e times as likely to be tried

iterations: 200
validate_every: 100
validation_scenarios: 4
