"""The two networks: a 3D spine localiser and the Btrfly."""
