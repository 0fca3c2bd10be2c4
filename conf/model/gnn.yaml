# One round of messages along the env's edges, between two of BenchMARL's MLPs.
layers:
  l1: {name: mlp, num_cells: [64], layer_class: torch.nn.Linear, activation_class: torch.nn.ReLU}
  l2: {name: neighbour_gnn, gnn_class: torch_geometric.nn.conv.GraphConv, gnn_kwargs: {aggr: mean}}
  l3: {name: mlp, num_cells: [32], layer_class: torch.nn.Linear, activation_class: torch.nn.ReLU}
intermediate_sizes: [32, 32]
