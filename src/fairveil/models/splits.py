"""Training, validation and test rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]

# 70, 15 and 15 in a hundred, spread so that a short run has close to those shares too.
_DEAL = np.array([0, 0, 1, 0, 0, 2, 0, 0, 0, 1, 0, 0, 2, 0, 0, 0, 1, 0, 2, 0])
TEST_TO_TRAINING = float((_DEAL == 2).sum() / (_DEAL == 0).sum())


class Split(NamedTuple):
    training: Rows
    validation: Rows
    test: Rows


def split(
    strata: NDArray[np.integer], seed: int, at_most: int | None = None, person: Rows | None = None
) -> Split:
    """Deal the rows of each stratum in random order; with `at_most`, a random sample of them.

    With `person`, people are dealt, by the stratum of their first row.
    """
    if person is not None:
        people, first = np.unique(person, return_index=True)
        dealt = split(strata[first], seed, at_most and at_most * len(people) // len(person))
        return Split(*(np.flatnonzero(np.isin(person, people[hand])) for hand in dealt))
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(strata))[:at_most]
    rows = rows[np.argsort(strata[rows], kind="stable")]
    hands = np.resize(np.roll(_DEAL, rng.integers(len(_DEAL))), len(rows))
    return Split(*(np.sort(rows[hands == hand]) for hand in range(3)))
