# For the dispatch observer, which counts the trains that one holds up.
defaults:
  - learning
  - _self_

toll: 0.4
blocking_toll: 3.0
deadlock_penalty: 0.5
