# @package _global_
defaults:
  - /algorithm/semi_mdp_iql_config@algorithm
  - _self_

experiment:
  gamma: 0.999
  polyak_tau: 0.005
  off_policy_n_optimizer_steps: 64
