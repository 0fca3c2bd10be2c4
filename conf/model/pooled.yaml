# A centralised critic that gives each slot a value of its own.
name: pooled
num_cells: [64, 32]
