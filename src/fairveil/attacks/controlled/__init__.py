"""Attacks scored against a control of people who were not released (Giomi and others, 2023)."""

from fairveil.attacks.controlled.linking import Outside as Outside
