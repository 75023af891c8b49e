"""Scoring a bone model."""
