"""What both engines build on. Nothing here knows how to label or to mask."""
