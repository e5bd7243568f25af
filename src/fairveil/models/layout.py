"""A typed table as a matrix for a network, with a slice for each column, and back again."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fairveil.errors import InputError
from fairveil.table.domain import Domain
from fairveil.table.groups import column_of
from fairveil.table.kinds import kind_of, positions

Matrix = NDArray[np.float32]


class Layout:
    """A number or date runs from 0 to 1, beside a flag if it can be missing. A category is one-hot.

    Any matrix decodes to values that `table` holds, with its dtypes. Categories beyond the
    `max_categories` commonest share one place, which decodes to the commonest of them.
    """

    def __init__(self, table: pd.DataFrame, max_categories: int = 100) -> None:
        if table.empty:
            raise InputError("A network needs at least one row and one column to learn from.")
        self._columns = {
            name: _Category(column, max_categories)
            if kind_of(column) == "category"
            else _Number(column)
            for name, column in table.items()
        }
        self.slices: dict[str, slice] = {}
        self.width = 0
        for name, column in self._columns.items():
            self.slices[name] = slice(self.width, self.width + column.width)
            self.width += column.width
        widths = [column.width for column in self._columns.values()]
        # For each place in a row: the index of its column, and whether that is one-hot.
        self.owner = np.repeat(np.arange(len(widths)), widths)
        self.one_hot = np.repeat([isinstance(c, _Category) for c in self._columns.values()], widths)
        # The places of the missing flags. Each follows its number.
        self.flags = np.flatnonzero(~self.one_hot & (np.diff(self.owner, prepend=-1) == 0))

    def encode(self, table: pd.DataFrame) -> Matrix:
        parts = [column.encode(column_of(table, name)) for name, column in self._columns.items()]
        return np.hstack(parts, dtype=np.float32)

    def decode(self, matrix: ArrayLike) -> pd.DataFrame:
        values = np.asarray(matrix)
        if not np.isfinite(values).all():
            raise InputError("The network's training diverged. Try another seed.")
        return pd.DataFrame(
            {
                name: column.decode(values[:, self.slices[name]])
                for name, column in self._columns.items()
            }
        )


class _Column:
    """`examples` holds the value of each code, in the column's own dtype."""

    def __init__(self, column: pd.Series) -> None:
        self.domain = Domain(column)
        _, first, self.counts = np.unique(
            self.domain.codes(column), return_index=True, return_counts=True
        )
        self.examples = column.iloc[first].reset_index(drop=True)

    def values(self, codes: NDArray[np.intp]) -> pd.Series:
        return self.examples.take(codes).reset_index(drop=True)


class _Number(_Column):
    def __init__(self, column: pd.Series) -> None:
        super().__init__(column)
        places = self.domain.positions
        if np.isinf(places).any():
            raise InputError(f"{column.name!r} holds an infinite number. Make it missing.")
        self.low = places[0] if len(places) else 0.0
        self.span = self.domain.span or 1.0
        self.scaled = (places - self.low) / self.span
        self.fill = np.median(self.scaled) if len(places) else 0.0
        self.width = 1 + self.domain.has_missing

    def encode(self, column: pd.Series) -> NDArray[np.float64]:
        scaled = (positions(column) - self.low) / self.span
        missing = np.isnan(scaled)
        return np.column_stack([np.where(missing, self.fill, scaled), missing][: self.width])

    def decode(self, block: Matrix) -> pd.Series:
        nearest = np.searchsorted((self.scaled[1:] + self.scaled[:-1]) / 2, block[:, 0])
        if self.domain.has_missing:
            nearest[block[:, 1] > 0.5] = self.domain.missing
        return self.values(nearest)


class _Category(_Column):
    def __init__(self, column: pd.Series, limit: int) -> None:
        super().__init__(column)
        self.kept = np.argsort(-self.counts, kind="stable")[: limit + 1]
        self.width = len(self.kept)
        # An unseen value joins the rare ones, or is all zeros where none were pooled.
        self.place = np.full(self.domain.missing + 2, limit if self.width > limit else -1)
        self.place[self.kept] = np.arange(self.width)

    def encode(self, column: pd.Series) -> NDArray[np.bool_]:
        return self.place[self.domain.codes(column), None] == np.arange(self.width)

    def decode(self, block: Matrix) -> pd.Series:
        return self.values(self.kept[block.argmax(axis=1)])


class Levels:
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


class _Leveled(_Column):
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
