# @package learner.network
kind: exits # one exit's score against 0 for STOP, with the same weights for both exits
cells: [64, 64]
