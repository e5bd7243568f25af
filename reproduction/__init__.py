"""Repeats the experiments of the two theses, through fairveil's public names only."""
