"""A column as a short list of levels, each a value that occurs in it."""

from __future__ import annotations

import numpy as np
import pandas as pd

from fairveil.arrays import Indexes
from fairveil.table.domain import UNSEEN, Domain
from fairveil.table.kinds import kind_of, positions

MOST_NUMBERS = 256
MOST_CATEGORIES = 1024
COARSE = 16


class Levels:
    """Past the limits, numbers snap to quantiles, and the rarest categories to the last one kept.

    Every row snaps, whatever its group. A value that only one person has cannot be hidden by
    copying it: the copy would mark them both.
    """

    def __init__(self, column: pd.Series) -> None:
        self.domain = domain = Domain(column)
        codes = domain.codes(column)
        present, first, counts = np.unique(codes, return_index=True, return_counts=True)
        kept = np.arange(len(present))
        # Where most values are one person's, how often each occurs is only noise.
        self.continuous = domain.ordered and (counts == 1).sum() > max(len(codes) / 5, COARSE)
        most = min(MOST_NUMBERS, len(codes) // 4) if self.continuous else MOST_NUMBERS
        if domain.ordered and len(kept) > most:
            steps = (np.arange(most) + 0.5) / most * len(codes)
            ends = [domain.missing - 1] * domain.has_missing + [len(kept) - 1] * domain.has_missing
            kept = np.unique([*np.searchsorted(counts.cumsum(), steps), *ends])
        elif not domain.ordered:
            kept = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
        self.size, self.snaps = len(kept), len(kept) < len(present)
        self.values = column.iloc[first[kept]].reset_index(drop=True)
        self._codes = present[kept]
        self._level = np.full(domain.missing + 2, self.size - 1)
        self._level[self._codes] = np.arange(self.size)
        # For a tree's target: numbers in bands of equal mass, categories by frequency.
        mass = np.bincount(self.of(column), minlength=self.size)
        self.mass = mass
        coarse = np.arange(self.size).clip(max=COARSE - 1)
        if domain.ordered and self.size > COARSE:
            coarse = np.unique(
                (mass.cumsum() - mass / 2) * COARSE // len(codes), return_inverse=True
            )[1]
        self.coarse = coarse

    def of(self, column: pd.Series) -> Indexes:
        domain = self.domain
        if not domain.ordered or kind_of(column) != domain.kind or not domain.missing:
            codes = domain.codes(column)
            return self._level[np.where(codes == UNSEEN, domain.missing + 1, codes)]
        axis, places = (
            domain.positions[self._codes[self._codes < domain.missing]],
            positions(column),
        )
        nearest = np.searchsorted((axis[1:] + axis[:-1]) / 2, places)
        return np.where(np.isnan(places), self.size - 1, nearest)
