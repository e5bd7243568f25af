"""What is counted of a release's related tables."""

from __future__ import annotations

from dataclasses import dataclass, field

from fairveil.privacy.identifiers.records import Identifier


@dataclass(frozen=True)
class Fit:
    """For an outsider who knows a person's main-table cells, numbers of rows, and `known` events.

    It takes the events that fit the fewest people. `share_below` are the people who then fit
    fewer than `EventRisk.crowd`, and `mean_risk` is the mean of one over that number.
    """

    known: int
    smallest: int
    unique_share: float
    share_below: float
    mean_risk: float


@dataclass(frozen=True)
class EventTable:
    """`homogeneous_rows` counts, by sensitive column, the events that look alike and share it."""

    rows: int
    people: int
    identifiers: list[Identifier] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    homogeneous_rows: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class EventRisk:
    """`known` is the plan's `events_known`. Unless `exact`, the fits are lower bounds.

    `in_context` is for the outsider of `[sharing]`, where that one knows exact columns too.
    """

    known: int | None
    crowd: int
    fits: list[Fit]
    exact: bool
    tables: dict[str, EventTable]
    in_context: Fit | None = None

    @property
    def judged(self) -> Fit:
        """The one that the plan's outsider reaches, or else the strongest that was tried."""
        return next((one for one in self.fits if one.known == self.known), self.fits[-1])
