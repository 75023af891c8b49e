"""Evaluations as text and pictures."""
