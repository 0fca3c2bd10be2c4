# @package _global_
defaults:
  - /network: exits
  - /rewards@learner.rewards: dispatching
  - _self_

learner:
  name: ippo
  _target_: switchfl_benchmark.neural.ppo:Ippo
  observer: dispatch
  sampled: false # whether the router draws its actions, or takes the best
  trains: 1500 # each iteration plays whole episodes with this many trains in all
  size_bias: 1.5 # a large task is drawn less often, by its size to this power
  epochs: 1
  minibatch: 1024
  gamma: 1.0 # for each tick
  gae_lambda: 0.96 # for each choice
  critic_cells: [64, 64]
  learning_rate: 0.002 # falls linearly to 0
  clip: 0.2
  entropy: 0.01 # falls linearly to 0

iterations: 180
validate_every: 60
validation_scenarios: 4
