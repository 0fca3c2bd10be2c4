# @package _global_
defaults:
  - /algorithm/qmix_config@algorithm
  - override /rewards: action_values
  - _self_

algorithm:
  delay_value: true
  loss_function: l2
  mixing_embed_dim: 32

experiment:
  lr: 0.0005
  polyak_tau: 0.2
  off_policy_n_optimizer_steps: 20
