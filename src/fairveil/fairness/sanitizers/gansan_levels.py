"""A table as GANSan's networks see it: each cell one of a few levels."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.models.layout import Column
from fairveil.table.kinds import kind_of, positions


class TableLevels:
    """Each column as a choice among a few levels, for a network that samples its output.

    A common value, such as a gain of exactly 0, is a level by itself, and so is missing.
    Rarer numbers share a level with their neighbors, and the rarest categories share one.
    """

    def __init__(self, table: pd.DataFrame, numbers: int = 24, categories: int = 100) -> None:
        self.columns = {
            name: _Leveled(column, categories if kind_of(column) == "category" else numbers)
            for name, column in table.items()
        }

    def encode(self, table: pd.DataFrame) -> NDArray[np.int32]:
        """Each cell's level, or −1 for a value that is like none of those seen."""
        parts = [c.level[c.nearest(table[name])] for name, c in self.columns.items()]
        return np.stack(parts, axis=1, dtype=np.int32)

    def decode(
        self, levels: NDArray[np.int32], source: pd.DataFrame, keep: float, rng: np.random.Generator
    ) -> pd.DataFrame:
        """A value drawn from each level.

        A cell that is still at its level in `source` keeps its value with probability `keep`.
        """
        decoded = {}
        for (name, column), level in zip(self.columns.items(), levels.T, strict=True):
            own = column.nearest(source[name])
            stays = (column.level[own] == level) & (rng.random(len(own)) < keep)
            decoded[name] = column.values(np.where(stays, own, column.draw(level, rng)))
        return pd.DataFrame(decoded)


class _Leveled(Column):
    def __init__(self, column: pd.Series, limit: int) -> None:
        super().__init__(column)
        if self.domain.ordered and np.isinf(self.domain.positions).any():
            raise InputError(f"{column.name!r} holds an infinite number. Make it missing.")
        counts = self.counts[: self.domain.missing]
        if len(counts) <= limit:
            level = np.arange(len(counts))
        elif self.domain.ordered:
            common = counts * limit > counts.sum()
            rare = np.where(common, 0, counts)
            band = (rare.cumsum() - rare) * (limit - common.sum()) // rare.sum()
            level = np.append(0, (np.diff(band) > 0) | common[1:] | common[:-1]).cumsum()
        else:
            level = np.argsort(np.argsort(-counts, kind="stable")).clip(max=limit - 1)
        if self.domain.has_missing:
            level = np.append(level, level.max(initial=-1) + 1)
        self.sizes = np.bincount(level, self.counts).astype(np.intp)
        self.order = np.argsort(level, kind="stable")
        # The last two are for the codes that the column never had: missing, and unseen.
        self.level = np.append(level, [-1, -1])
        # The distance between each pair of levels, as fidelity measures it.
        self.distances = 1 - np.eye(len(self.sizes))
        if self.domain.ordered and len(counts):
            known = level[: len(counts)]
            places = (self.domain.positions - self.domain.positions[0]) / (self.domain.span or 1)
            means = np.bincount(known, counts * places) / np.bincount(known, counts)
            self.distances[: len(means), : len(means)] = np.abs(means[:, None] - means)

    def nearest(self, column: pd.Series) -> NDArray[np.integer]:
        places = self.domain.positions
        if not (self.domain.ordered and len(places)):
            return self.domain.codes(column)
        found = positions(column)
        codes = np.searchsorted((places[1:] + places[:-1]) / 2, found)
        return np.where(np.isnan(found), self.domain.missing, codes)

    def draw(self, levels: NDArray[np.int32], rng: np.random.Generator) -> NDArray[np.intp]:
        """The code of a random row at each level."""
        row = self.sizes.cumsum()[levels] - 1 - rng.integers(self.sizes[levels])
        return self.order[np.searchsorted(self.counts[self.order].cumsum(), row, side="right")]
