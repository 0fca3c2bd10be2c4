# BenchMARL's MLP, which here skips the slots whose outputs do not matter.
name: skipping_mlp
num_cells: [64, 32]
layer_class: torch.nn.Linear
activation_class: torch.nn.ReLU
activation_kwargs: null
norm_class: null
norm_kwargs: null
