# @package _global_
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    cpus_per_task: 4
    mem_gb: 8
    timeout_min: 240
    max_num_timeout: 20 # a job that runs out of time is queued again, and resumes
