"""Devices, layers and sampling: what every network needs."""
