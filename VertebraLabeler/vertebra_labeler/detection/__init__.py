"""From a scan to evidence: the localiser, the projections and the Btrfly. It needs torch."""
