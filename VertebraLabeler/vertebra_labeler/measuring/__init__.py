"""Heights, density and curves of a labelled spine. Only `outlining` needs torch."""
