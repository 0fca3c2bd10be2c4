# @package _global_
# One job on each core, for sweeps of many small runs.
defaults:
  - override /hydra/launcher: joblib

workers: 1
