"""Attacks scored against a control of people who were not released (Giomi and others, 2023)."""
