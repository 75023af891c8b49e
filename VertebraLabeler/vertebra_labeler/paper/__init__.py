"""The Btrfly paper as published, for research. The product itself uses none of it."""
