"""What one choice of levels suppresses and loses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairveil.arrays import Floats, Indexes, Mask
from fairveil.privacy.bands.ladder import Level
from fairveil.privacy.compiled import compiled
from fairveil.privacy.criteria import Criteria, Ints, criteria_for, satisfies, tally_space
from fairveil.table.combinations import combinations


class Suppression(NamedTuple):
    """The rows that one choice of levels keeps, and what suppressing the others costs.

    `penalty` is what that adds to the NCP, and is infinite past the limit. `unavoidable` is the
    part that k and distinct l force, here and at all finer levels.
    """

    penalty: float
    unavoidable: float
    kept: Mask


class Suppressor:
    """Works out which rows a choice of levels must suppress to meet the criteria.

    It works on the distinct rows of `codes`, a table of each quasi-identifier's domain codes.
    """

    def __init__(
        self,
        codes: pd.DataFrame,
        criteria: Criteria,
        t: float | None,
        limit: int,
        importance: Floats,
    ) -> None:
        self.rows = combinations([codes[name].to_numpy() for name in codes])
        _, examples, self.weights = np.unique(self.rows, return_index=True, return_counts=True)
        self.codes = [codes[name].to_numpy(np.intp)[examples] for name in codes]
        self.criteria, self.t, self.limit = criteria, t, limit
        self.importance = importance
        self.by_rows = bool(len(criteria.ordered) or criteria.people.size)
        # The rows visited so far: a measure of effort that is the same on every machine.
        self.work = 0

    def loss(self, column: int, level: Level, among: Indexes | slice = slice(None)) -> float:
        """One column's part of the NCP, before suppression."""
        total = (level.losses[self.codes[column][among]] * self.weights[among]).sum()
        return float(total * self.importance[column] / len(self.rows) / self.importance.sum())

    def suppression(self, levels: Sequence[Level]) -> Suppression:
        """Suppress the classes that fall short. `kept` has an entry for each distinct row."""
        classes = self._classes(levels)
        passed = np.bincount(classes, self.weights) >= self.criteria.k
        if self.by_rows and self._within_limit(passed[classes]):
            self._drop(self.criteria._replace(c=np.inf, t=np.inf), classes[self.rows], passed)
        unavoidable = self._penalty(levels, passed[classes])
        if unavoidable == np.inf or (self.criteria.c == np.inf and self.t is None):
            return Suppression(unavoidable, unavoidable, passed[classes])
        if self.criteria.c < np.inf:
            self._drop(self.criteria._replace(t=np.inf), classes[self.rows], passed)
        # Suppression moves the distribution that t is measured against, so repeat until it rests.
        while self.t is not None and passed.sum() > 1 and self._within_limit(passed[classes]):
            before, left = passed.sum(), np.flatnonzero(passed[classes][self.rows])
            self._drop(self._closeness(left), classes[self.rows[left]], passed)
            if passed.sum() == before:
                break
        return Suppression(self._penalty(levels, passed[classes]), unavoidable, passed[classes])

    def _classes(self, levels: Sequence[Level]) -> Indexes:
        self.work += len(self.weights) + 2_000
        keys, bound = np.zeros(len(self.weights), dtype=np.int64), 1
        for codes, level in zip(self.codes, levels, strict=True):
            size = len(level.texts) or len(level.bands)
            if bound * size >= 2**62:
                keys, seen = pd.factorize(keys)
                bound = len(seen)
            if size > 1:
                keys *= size
                keys += level.bands[codes]
                bound *= size
        return pd.factorize(keys)[0]

    def _drop(self, criteria: Criteria, classes: Indexes, passed: Mask) -> None:
        self.work += len(classes)
        _drop_failing(criteria, classes, passed, tally_space(criteria))

    def _closeness(self, rows: Indexes) -> Criteria:
        """Criteria that test t alone, against the distribution among `rows`."""
        self.work += len(rows) + 30_000
        criteria = self.criteria
        left = pd.DataFrame(criteria.values[:, rows].T).rename(columns=str)
        sensitive, person = list(left.columns), None
        if criteria.people.size:
            left["person"], person = criteria.people[0, rows], "person"
        closeness = criteria_for(left, sensitive, 1, None, None, self.t, person=person)
        return closeness._replace(ordered=criteria.ordered)

    def _within_limit(self, kept: Mask) -> bool:
        return bool(kept.any() and self.weights[~kept].sum() <= self.limit)

    def _penalty(self, levels: Sequence[Level], kept: Mask) -> float:
        if not self._within_limit(kept):
            return np.inf
        lost = np.flatnonzero(~kept)
        counted = sum(self.loss(column, level, lost) for column, level in enumerate(levels))
        return max(float(self.weights[lost].sum() / len(self.rows) - counted), 0.0)


@compiled
def _drop_failing(criteria: Criteria, classes: Indexes, passed: Mask, space: Ints) -> None:
    sizes = np.bincount(classes)
    starts = sizes.cumsum()
    order = np.empty(len(classes), dtype=np.int32)
    for row, owner in enumerate(classes):
        starts[owner] -= 1
        order[starts[owner]] = row
    for owner, start in enumerate(starts):
        if passed[owner]:
            passed[owner] = satisfies(criteria, order[start : start + sizes[owner]], space)
