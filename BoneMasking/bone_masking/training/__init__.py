"""Training a bone model. From a cache, its networks need only torch, numpy and scipy."""
