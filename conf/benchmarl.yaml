# `switchfl benchmarl`: the groups experiment, algorithm and model are BenchMARL's own.
defaults:
  - experiment: base_experiment
  - algorithm: semi_mdp_ippo
  - model: layers/mlp
  - model@critic_model: layers/mlp
  - suite: classic
  - rewards: learning # for the batched layout; the per-switch layout pays the team reward
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
  - _self_

tasks: null # as [a,b]; null for all. The per-switch layout plays one, by default the first
layout: null # batched or per_switch; null for batched with semi_mdp_* algorithms, and per_switch with others
observer: lookahead
scenarios: 64 # for each task
seed: 0

experiment:
  loggers: [csv]
  render: false
  gamma: 0.999 # for each tick in semi_mdp_* algorithms, and for each decision in others
  lr: 0.001
  max_n_frames: 327680
  on_policy_collected_frames_per_batch: 8192
  on_policy_n_envs_per_worker: 32
  on_policy_n_minibatch_iters: 4
  on_policy_minibatch_size: 1024
  off_policy_collected_frames_per_batch: 8192
  off_policy_n_envs_per_worker: 32
  off_policy_n_optimizer_steps: 64
  off_policy_train_batch_size: 256
  off_policy_memory_size: 65536
  evaluation_interval: 81920
  evaluation_static: true

hydra:
  searchpath: [pkg://benchmarl.conf]
  run:
    dir: runs/benchmarl/${now:%Y-%m-%d_%H-%M-%S}
  sweep:
    dir: runs/benchmarl/${now:%Y-%m-%d_%H-%M-%S}
