"""Chooses the events to leave out, so that a person's number of rows does not give them away."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.arrays import Indexes
from fairveil.privacy.promise import Promise


def even_out(
    groups: list[Indexes], counts: Indexes, promise: Promise
) -> tuple[list[Indexes], Indexes]:
    """Smaller groups that keep the promise, and the counts, lowered to be equal within each.

    `counts` has a line for each kind of event, and a column for each person.
    """
    counts = counts.copy()
    found = []
    for group in groups:
        levels, own = [group], counts[:, group]
        for kind in np.flatnonzero(own.min(axis=1) < own.max(axis=1)):
            levels = [one for people in levels for one in _levels(people, counts[kind], promise)]
            for people in levels:
                counts[kind, people] = counts[kind, people].min()
        found += levels
    return found, counts


def _levels(people: Indexes, counts: Indexes, promise: Promise) -> list[Indexes]:
    """From the longest history down, a level ends as soon as it can stand alone."""
    people = people[np.argsort(-counts[people], kind="stable")]
    starts = [0]
    for end in [*(np.flatnonzero(np.diff(counts[people])) + 1), len(people)]:
        if promise.holds(people[starts[-1] : end]):
            starts.append(end)
    # The few with the shortest histories borrow from the level above, and not all of it.
    while len(starts) > 1 and starts[-1] < len(people) and not promise.holds(people[starts[-1] :]):
        short = starts.pop()
        if cut := promise.cut(people[starts[-1] :], short - starts[-1]):
            starts.append(starts[-1] + cut)
    return np.split(people, [start for start in starts[1:] if start < len(people)])


def among_first(owners: Indexes, most: Indexes | int) -> NDArray[np.bool_]:
    """Whether each event is among the first `most` of its person's."""
    return pd.Series(owners).groupby(owners).cumcount().to_numpy() < most
