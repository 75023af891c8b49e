"""Finding the labelled cases of a dataset, and preparing them for training."""
