"""The Vertebra Labeler module's panel and scene logic."""
