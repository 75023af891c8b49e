"""The networks, and running them over a scan. It needs torch."""
