"""Bias mitigation methods."""
