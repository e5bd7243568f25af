"""Attacks scored against a control of people who were not released (Giomi and others, 2023)."""

from fairveil.attacks.controlled.isolating import singling_out
from fairveil.attacks.controlled.linking import Outside, linkage
from fairveil.attacks.controlled.presence import membership
from fairveil.attacks.controlled.secret_values import inference

__all__ = ["Outside", "inference", "linkage", "membership", "singling_out"]
