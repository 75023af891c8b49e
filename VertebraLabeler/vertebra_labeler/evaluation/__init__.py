"""Scoring a model on raw scans."""
