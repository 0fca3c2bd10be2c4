# For the clearance observer, which sees whether an exit would trap the train.
defaults:
  - dispatching
  - _self_

standing_toll: 4.0
trap_penalty: 0.5
detour_penalty: 0.1
