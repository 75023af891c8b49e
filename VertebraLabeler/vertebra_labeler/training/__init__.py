"""Training. From a cache on, it needs only torch, numpy and scipy."""
