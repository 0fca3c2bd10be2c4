# @package _global_
defaults:
  - /algorithm/ippo_config@algorithm
  - _self_

algorithm:
  share_param_critic: true
  clip_epsilon: 0.2
  entropy_coef: 0.002
  critic_coef: 1.0
  loss_critic_type: l2
  lmbda: 0.95
  scale_mapping: biased_softplus_1.0
  use_tanh_normal: true
  minibatch_advantage: true # the same advantages, from tensors that fit the cache

experiment:
  lr: 0.005
  evaluation_deterministic_actions: false # greedy trains can wait for each other for ever
