# @package _global_
defaults:
  - /algorithm/masac_config@algorithm
  - override /model@critic_model: pooled
  - _self_

algorithm:
  share_param_critic: true
  num_qvalue_nets: 1
  loss_function: l2
  delay_qvalue: true
  fixed_alpha: true # a slot with no choice has no entropy, so no target entropy could be reached
  alpha_init: 0.003
  target_entropy: auto
  discrete_target_entropy_weight: 0.2
  min_alpha: null
  max_alpha: null
  scale_mapping: biased_softplus_1.0
  use_tanh_normal: true
  coupled_discrete_values: true

experiment:
  lr: 0.002
  off_policy_n_optimizer_steps: 16
