"""Whole releases under several methods and levels, made in memory for a steward to compare."""
