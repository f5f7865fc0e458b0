"""Training, pruning and export. All of it needs the `train` extra."""
