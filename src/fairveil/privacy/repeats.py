"""Counts classes by the columns that look like a person's ID, where the plan names no person."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fairveil.arrays import Indexes
from fairveil.privacy.records import RepeatedPeople
from fairveil.privacy.risk import class_sizes
from fairveil.privacy.roles.people import likely_people


def people_by_column(table: pd.DataFrame, names: list[str] | None = None) -> dict[str, Indexes]:
    """By these columns, or those that look like IDs. A row with no ID is a person of its own."""
    found = {}
    for name in likely_people(table) if names is None else names:
        codes, ids = pd.factorize(table[name])
        found[name] = np.where(codes < 0, len(ids) + np.arange(len(codes)), codes)
    return found


def repeated_people(
    classes: Indexes, people: Mapping[str, Indexes], least: int
) -> list[RepeatedPeople]:
    """The columns by which some class has fewer than `least` people, though it has the rows."""
    rows, found = np.bincount(classes), []
    for name, person in people.items():
        sizes = class_sizes(classes, person)
        if (short := (sizes < least) & (sizes < rows)).any():
            found.append(RepeatedPeople(name, int(sizes.min()), int(rows[short].sum())))
    return found
