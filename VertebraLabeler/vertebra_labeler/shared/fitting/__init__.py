"""The training loop, with its settings, caches and checkpoints."""
