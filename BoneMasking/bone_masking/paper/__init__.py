"""The bone paper's other classifiers, for comparison. Masking uses none of it."""
