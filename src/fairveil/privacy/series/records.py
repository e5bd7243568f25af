"""What is kept of each release, and what is counted across them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fairveil.findings import UNLISTED, Caution

# The columns of `Earlier.people`, and of `Earlier.events`.
ALIKE, CLASS = "alike", "class"
TABLE, OWNER, ITEM = "table", "owner", "item"


@dataclass(frozen=True)
class Earlier:
    """An earlier release: what it promised, and how it lets its holder group people.

    `privacy` has its k, l, c and t, or its ε and δ. Over all its tables, `quasi` are the columns
    that it hid, `exact` those that it showed, and `drawn` has the treatments that follow from a
    secret. `guarded` are those that l and t covered.

    `people` is indexed by code. It has each person's `class`, which under `events_known` is that
    of their whole history; a code that is `alike` for IDs that differ in spelling alone; and the
    guarded columns, by number. `events` is indexed by a key of the columns that they are `told_by`.
    """

    id: str
    created: str
    privacy: dict[str, Any]
    counted: str
    quasi: list[str]
    exact: list[str]
    guarded: list[str]
    drawn: dict[str, dict[str, Any]]
    tables: list[str]
    events_known: int | None
    had_secret: bool = False
    told_by: dict[str, list[str]] = field(default_factory=dict)
    people: pd.DataFrame = field(default_factory=pd.DataFrame, metadata=UNLISTED)
    events: pd.DataFrame = field(default_factory=pd.DataFrame, metadata=UNLISTED)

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
    doubts: tuple[Caution, ...] = field(default=(), metadata=UNLISTED)
