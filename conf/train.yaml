# A learner's file comes last, so that it can give any of these options another default.
defaults:
  - _self_
  - suite: classic
  - learner: q_routing
  - launcher: null
  - override hydra/job_logging: none

tasks: null # some of the suite's tasks, as [a,b]; null for all
seed: 0
iterations: 100 # null to train until the minutes are spent
minutes: null # a budget of wall-clock time, which a resumed run goes on spending
validate_every: 10 # iterations
training_scenarios: 64 # for each task
validation_scenarios: 10 # for each task
hold: null # ticks that a STOP lasts, as [departure,on_map]; null for the learner's default
warm_start: null # a checkpoint, a training folder, the name of shipped weights, or preset
device: cpu
threads: ${oc.select:workers,null} # null for all cores; a launcher that runs jobs side by side sets `workers`
save_seconds: 10 # the most work that a kill can lose, beside the present iteration
output: runs/train # each run gets a folder in here

hydra:
  run: {dir: .}
  sweep: {dir: "runs/train/sweep-${now:%Y%m%d-%H%M%S-%f}", subdir: .}
  output_subdir: null
  help:
    template: |
      usage: switchfl train [-m] learner=LEARNER suite=SUITE [OPTION=VALUE ...]

      Train on a suite's training split, and keep the weights that do best on its validation split.
      The same command resumes a run. With -m, sweep over values that are separated by commas.

        learner=LEARNER         dispatcher, ippo, mappo, iql, evolved or q_routing
        network=NETWORK         for the first four: ${choices:network}
        learner.KEY=VALUE       a setting of the learner; --cfg job shows them, and all defaults
        suite=SUITE             classic, networks, flatland3, or your own YAML file
        tasks=[A,B]             only these tasks
        seed=0                  the same options and seed give the same weights
        iterations=N            how long to train; null to train until the minutes are spent
        minutes=N               a budget of wall-clock time
        validate_every=N        iterations between validations
        training_scenarios=N    for each task
        validation_scenarios=N  for each task
        hold=[16,3]             ticks that a STOP lasts, before departure and on the map
        warm_start=CHECKPOINT   a file, a run's folder, the name of shipped weights, or preset
        device=cpu              for the learners that use torch
        threads=N               all cores by default
        output=runs/train       each run gets a folder in here
        launcher=LAUNCHER       where a sweep's jobs run: ${choices:launcher}
