"""Grey-level morphology on patches: grids, backgrounds, the max-tree and distance transforms."""
