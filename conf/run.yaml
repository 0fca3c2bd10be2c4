defaults:
  - _self_
  - suite: classic
  - router: shortest_path
  - launcher: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# `switchfl run --help` describes these.
out: ??? # optional; a sweep's folder below depends on whether it is given
tasks: null
split: null
fresh_seed: null
seed: 0
workers: null
timeout: 600
overwrite: false

hydra:
  job: {name: run}
  run:
    dir: .
  output_subdir: null
  sweep:
    dir: ${oc.select:out,runs/sweep-${now:%Y%m%d-%H%M%S-%f}}
    subdir: .
