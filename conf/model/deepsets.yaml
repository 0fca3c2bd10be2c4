# Each slot sees its own observation, and the set of its neighbours'.
name: deepsets
aggr: sum
local_nn_num_cells: [16]
local_nn_activation_class: torch.nn.ReLU
out_features_local_nn: 16
global_nn_num_cells: [64, 32]
global_nn_activation_class: torch.nn.ReLU
