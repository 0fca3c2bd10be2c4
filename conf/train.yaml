# A learner's file comes last, so that it can give any of these options another default.
defaults:
  - _self_
  - suite: classic
  - learner: q_routing
  - launcher: null
  - override hydra/job_logging: none

# `switchfl train --help` describes these.
tasks: null
seed: 0
iterations: 100
minutes: null
validate_every: 10
training_scenarios: 64
validation_scenarios: 10
hold: null
warm_start: null
device: cpu
workers: null
save_seconds: 10
out: runs/train

hydra:
  job: {name: train}
  run: {dir: .}
  sweep: {dir: "${out}/sweep-${now:%Y%m%d-%H%M%S-%f}", subdir: .}
  output_subdir: null
