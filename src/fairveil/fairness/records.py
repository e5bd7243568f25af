"""What the fairness metrics return."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from fairveil.estimates import Estimate


@dataclass(frozen=True)
class GroupRates:
    """One group's `selection_rate`, `true_positive_rate`, `accuracy` and so on.

    Rows whose group is missing, or whose cell spans groups, are not `compared`.
    """

    group: str
    rows: int
    privileged: bool
    too_small: bool
    rates: dict[str, Estimate]
    compared: bool = True


@dataclass(frozen=True)
class GroupMetrics:
    """Overall and between-group metrics; `metrics` holds the worst case of the latter.

    `by_protected` and `groups` are keyed by a protected column or an intersection, `a × b`.
    """

    about: Literal["predictions", "labels"]
    rows: int
    metrics: dict[str, Estimate]
    by_protected: dict[str, dict[str, Estimate]]
    groups: dict[str, list[GroupRates]]
