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

tasks: null # as [a,b]; null for all, or in the per-switch layout for the first
layout: null # per_train, per_switch or batched; null for per_train, or with semi_mdp_* algorithms for batched
observer: lookahead # a shipped one, or FILE.py:NAME
hold: null # ticks that a STOP lasts, as [departure,on_map]; null for switchfl.holding.LEARNING_HOLD
neighbours: null # how many a slot sees in graph and set models; null for 4
training_scenarios: 64 # for each task
validation_scenarios: 10 # for each task
seed: 0
frames: 204800 # the budget: steps of one world
minutes: null # a budget of wall-clock time, which may end the run sooner
threads: 1 # networks this small gain little from more
save_seconds: 10 # the most work that a kill can lose, beside the present iteration
output: runs/benchmarl # each run gets a folder in here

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
  searchpath: [pkg://benchmarl.conf]
  run: {dir: .}
  sweep: {dir: "${output}/sweep-${now:%Y%m%d-%H%M%S-%f}", subdir: .}
  output_subdir: null
  help:
    template: |
      usage: switchfl benchmarl [-m] algorithm=ALGORITHM suite=SUITE [OPTION=VALUE ...]

      Train with BenchMARL on a suite's training split, and keep the weights that do best on its validation split.
      The same command resumes a run. With -m, sweep over values that are separated by commas.

        algorithm=ALGORITHM     ippo, mappo, iql, vdn, qmix, isac or masac;
                                semi_mdp_ippo, semi_mdp_mappo or semi_mdp_iql
        model=MODEL             mlp, gru, lstm, gnn or deepsets; with BenchMARL's own sizes, layers/mlp,
                                layers/gru, layers/lstm, layers/gnn, layers/deepsets or sequence
        model@critic_model=M    the same for the critic, or pooled
        layout=LAYOUT           per_train or per_switch; the semi_mdp algorithms have batched
        suite=SUITE             classic, networks, flatland3, or your own YAML file
        tasks=[A,B]             only these tasks
        observer=OBSERVER       lookahead, dispatch, clearance, standard, distance, located_lookahead or FILE.py:NAME
        rewards=REWARDS         ${choices:rewards} or FILE.py:NAME
        hold=[16,3]             ticks that a STOP lasts, before departure and on the map
        neighbours=4            how many a slot sees in graph and set models
        seed=0                  the same options and seed give the same weights
        frames=N                the budget, in steps of one world
        minutes=N               a budget of wall-clock time
        training_scenarios=N    for each task
        validation_scenarios=N  for each task
        threads=1               for torch, and for drawing scenarios
        output=runs/benchmarl   each run gets a folder in here
        launcher=LAUNCHER       where a sweep's jobs run: ${choices:launcher}

      algorithm.KEY=, model.KEY=, critic_model.KEY=, experiment.KEY= and rewards.KEY= change a setting.
      --cfg job shows them all.
