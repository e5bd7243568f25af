"""Taillandier (2020): Privacy evaluation of fairness-enhancing pre-processing techniques."""

TITLE = "Taillandier (2020)"
EXPERIMENTS = {}
