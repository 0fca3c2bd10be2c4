# @package learner.network
kind: mlp # the three actions' scores from the whole observation
cells: [64, 64]
