# For the dispatch observer, which counts the trains that one holds up.
defaults:
  - learning
  - _self_

toll: 0.2
standing_toll: 8.0
deadlock_toll: 10.0
lateness_toll: 2.0
blocking_toll: 3.0
stranded_penalty: 0.0
