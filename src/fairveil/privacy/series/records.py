"""What is kept of each release, and what is counted across them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fairveil.findings import UNLISTED

# The columns of `Earlier.people`.
ALIKE, CLASS, HISTORY = "alike", "class", "history"


@dataclass(frozen=True)
class Earlier:
    """An earlier release: what it promised, and how it lets its holder group people.

    `privacy` has its k, l, c and t, or its ε and δ. `exact` are the columns that it showed outside
    the guarantee, and `guarded` those that l and t covered. `people` is indexed by code. It has
    each person's `class`, their `history` of class and events, a code that is `alike` for IDs
    that differ in spelling alone, and then the guarded columns, by number. Under ε it is empty.
    """

    id: str
    created: str
    privacy: dict[str, Any]
    counted: str
    quasi: list[str]
    exact: list[str]
    guarded: list[str]
    events_known: int | None
    people: pd.DataFrame = field(default_factory=pd.DataFrame, metadata=UNLISTED)

    def classes(self, with_events: bool) -> pd.Series:
        """Events count wherever either release makes a promise about them."""
        return self.people[HISTORY if with_events or self.events_known else CLASS]

    def shown(self) -> dict[str, pd.Series]:
        return {name: self.people[str(number)] for number, name in enumerate(self.guarded)}


@dataclass(frozen=True)
class Crossing:
    """The people whom all the releases together do not tell apart form a *part*.

    `smallest` is the least of those that this release has a bearing on. `joined` people are in no
    earlier release, `stayed` are in one, and `left` are in one and not in the source.
    `narrowed_before` were in parts under k already. Nothing more is told of them.
    """

    smallest: int
    joined: int
    stayed: int
    left: int
    held_back: int
    narrowed_before: int


@dataclass(frozen=True)
class Series:
    """`epsilon` and `delta` add up this release's and the earlier ones', for each of `counted`."""

    earlier: list[Earlier]
    crossing: Crossing | None = None
    epsilon: float | None = None
    delta: float | None = None
    counted: str = "people"
