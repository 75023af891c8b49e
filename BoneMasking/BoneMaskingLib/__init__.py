"""The Bone Masking module's panel, scene logic and Segment Editor effect."""
