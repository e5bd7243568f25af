"""Splits and the standard classifiers."""
