"""Guesses each column's role from its name and values."""
