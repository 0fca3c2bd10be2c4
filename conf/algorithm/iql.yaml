# @package _global_
defaults:
  - /algorithm/iql_config@algorithm
  - override /rewards: action_values
  - _self_

algorithm:
  delay_value: true
  loss_function: l2
