# For IQL, VDN and QMIX. A STOP must cost more than the error of an action value, or the greedy policy waits for ever.
defaults:
  - learning
  - _self_

kind: delay
per_horizon: true
stop_penalty: 10.0
arrival_bonus: 1.0
