defaults:
  - _self_
  - suite: classic
  - router: shortest_path
  - launcher: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

out: ??? # optional: the folder for the result, or for a sweep's results; a new one under runs/ by default
tasks: null # some of the suite's tasks, as [a,b]; null for all
split: null # test, validation or training; null for test, or for validation in a sweep over a router's settings
fresh_seed: null # a number draws new scenarios from the suite's recipe
seed: 0 # for the router's random numbers; an entry needs 0
workers: null # processes; null for all cores
timeout: 600 # seconds that one episode may take
overwrite: false

hydra:
  run:
    dir: .
  output_subdir: null
  sweep:
    dir: ${oc.select:out,runs/sweep-${now:%Y%m%d-%H%M%S-%f}}
    subdir: .
  help:
    template: |
      usage: switchfl run [-m] [suite=SUITE] [router=ROUTER] [OPTION=VALUE ...]

      Evaluate a router on a suite. With -m, sweep over values that are separated by commas.

        suite=SUITE        a name below, or your own YAML file; suite=files needs suite.path=FILE_OR_FOLDER
        router=ROUTER      a name below, FILE.py:NAME, MODULE.NAME, or your own YAML file
        router.KEY=VALUE   a setting of the router; a Flatland policy takes router.obs_builder=MODULE.NAME
        out=FOLDER         where the result goes; a new folder under runs/ by default
        tasks=[A,B]        only these tasks
        split=SPLIT        test, validation or training; test unless the sweep tunes the router
        fresh_seed=N       new scenarios from the suite's recipe
        seed=0             for the router's random numbers; an entry needs 0
        workers=N          processes; all cores by default
        timeout=600        seconds that one episode may take
        overwrite=true     replace the result in out
        launcher=LAUNCHER  where a sweep's jobs run; one after another by default

      suite: ${choices:suite}
      router: ${choices:router}
      launcher: ${choices:launcher}
