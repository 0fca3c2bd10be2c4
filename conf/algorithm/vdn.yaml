# @package _global_
defaults:
  - /algorithm/vdn_config@algorithm
  - override /rewards: action_values
  - _self_

algorithm:
  delay_value: true
  loss_function: l2
