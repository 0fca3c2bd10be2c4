# @package _global_
# Starts a local Ray. Join a cluster with hydra.launcher.ray.init.address=auto.
defaults:
  - override /hydra/launcher: ray

workers: 1
hydra:
  launcher:
    ray:
      init:
        address: local
        include_dashboard: false
