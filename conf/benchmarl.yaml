# An algorithm's file comes last, so that it can give any of these options another default.
defaults:
  - experiment: base_experiment # BenchMARL's own
  - model: mlp
  - model@critic_model: mlp
  - suite: classic
  - rewards: learning
  - _self_
  - algorithm: ippo
  - launcher: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# `switchfl benchmarl --help` describes these.
tasks: null
layout: null
observer: lookahead
hold: null
neighbours: null
training_scenarios: 64
validation_scenarios: 10
seed: 0
frames: 204800
minutes: null
workers: null
save_seconds: 10
out: runs/benchmarl

experiment:
  max_n_frames: ${frames}
  loggers: [csv]
  render: false
  gamma: 0.99 # for each step, or in semi_mdp_* algorithms for each tick
  lr: 0.001
  on_policy_collected_frames_per_batch: 4096
  on_policy_n_envs_per_worker: 64
  on_policy_n_minibatch_iters: 1
  on_policy_minibatch_size: 256
  off_policy_collected_frames_per_batch: 2048
  off_policy_n_envs_per_worker: 128
  off_policy_n_optimizer_steps: 24
  off_policy_train_batch_size: 64
  off_policy_memory_size: 40960
  polyak_tau: 0.5
  exploration_eps_init: 0.1
  exploration_eps_end: 0.01
  evaluation_interval: 20480
  evaluation_static: true
  checkpoint_at_end: true
  exclude_buffer_from_checkpoint: true

hydra:
  job: {name: benchmarl}
  searchpath: [pkg://benchmarl.conf]
  run: {dir: .}
  sweep: {dir: "${out}/sweep-${now:%Y%m%d-%H%M%S-%f}", subdir: .}
  output_subdir: null
