"""What every attack is given: a release, and the truth to score its guesses against."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.attacks.controlled.columns import Column
from fairveil.table.cells import Labels
from fairveil.table.groups import Groups
from fairveil.table.kinds import Kind


class NotRun(Exception):
    """The attack cannot be made on these tables. The message says why, and names no value."""


@dataclass(frozen=True)
class Cohort:
    """Exact, typed rows, with their groups. Rows with one `person` code are one person."""

    table: pd.DataFrame
    groups: list[Groups]
    person: NDArray[np.intp]


@dataclass(frozen=True)
class AttackInput:
    """A release, and the people to score an attack's guesses against.

    Row i of `released` was made from row i of `members`. Both have a RangeIndex.
    `released` is in cell notation, without its weights, and may have columns that `members`
    lacks (latent ones) or lack some that it has. `members` and `control` hold the plan's released,
    sensitive and protected columns. `control` is people like the members who were not released.
    `known` are the columns that the outsider knows of a person; None stands for the worst case.
    """

    released: pd.DataFrame
    weights: NDArray[np.float64] | None
    members: Cohort
    control: Cohort | None
    quasi: list[str]
    sensitive: list[str]
    target: str | None
    types: dict[str, Kind]
    labels: dict[str, Labels] = field(default_factory=dict)
    known: list[str] | None = None
    target_sanitized: bool = False

    @cached_property
    def columns_read(self) -> dict[str, tuple[Column, Column]]:
        """As released and as in the original: what one controlled attack leaves for the next."""
        return {}
