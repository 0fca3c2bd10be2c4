# @package _global_
defaults:
  - ippo
  - _self_

learner:
  name: mappo
  _target_: switchfl_benchmark.neural.ppo:Mappo
