"""The package of the bone-masking engine. It has no code yet."""
