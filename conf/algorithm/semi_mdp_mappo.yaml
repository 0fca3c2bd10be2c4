# @package _global_
defaults:
  - /algorithm/semi_mdp_mappo_config@algorithm
  - _self_

experiment:
  gamma: 0.999
  on_policy_n_minibatch_iters: 4
