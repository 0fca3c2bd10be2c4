# @package _global_
defaults:
  - ippo
  - _self_

learner:
  name: dispatcher
  _target_: switchfl_benchmark.neural.ppo:Mappo
