"""What a synthetic table's budget was spent on."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Spend:
    """One look at the rows, and its cost in zero-concentrated differential privacy."""

    step: str
    rho: float
    detail: str
