# @package _global_
learner:
  name: evolved
  _target_: switchfl_benchmark.learners.evolved.Evolved
  units: 8
  pairs: 48
  train_ticks: 20000
  noise: 0.3
  hidden_noise: 0.3
  learning_rate: 0.25

iterations: 100
validate_every: 20
training_scenarios: 48
validation_scenarios: 4
