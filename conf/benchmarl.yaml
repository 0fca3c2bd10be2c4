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
training_scenarios: 64 # for each task
validation_scenarios: 10
seed: 0

experiment:
  loggers: [csv]
  render: false
  gamma: 0.999 # for each tick in semi_mdp_* algorithms, and for each decision in others
  lr: 0.001
  max_n_frames: 20480 # a short trial
  on_policy_collected_frames_per_batch: 2048
  on_policy_n_envs_per_worker: 8
  on_policy_n_minibatch_iters: 4
  on_policy_minibatch_size: 256
  off_policy_collected_frames_per_batch: 2048
  off_policy_n_envs_per_worker: 8
  off_policy_n_optimizer_steps: 64
  off_policy_train_batch_size: 64
  off_policy_memory_size: 20480
  evaluation_interval: 20480
  evaluation_static: true

hydra:
  searchpath: [pkg://benchmarl.conf]
  run:
    dir: runs/benchmarl/${now:%Y-%m-%d_%H-%M-%S}
  sweep:
    dir: runs/benchmarl/${now:%Y-%m-%d_%H-%M-%S}
