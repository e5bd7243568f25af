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


class Column:
    """`examples` holds the value of each code, in the column's own dtype."""

    def __init__(self, column: pd.Series) -> None:
        self.domain = Domain(column)
        _, first, self.counts = np.unique(
            self.domain.codes(column), return_index=True, return_counts=True
        )
        self.examples = column.iloc[first].reset_index(drop=True)

    def values(self, codes: NDArray[np.intp]) -> pd.Series:
        return self.examples.take(codes).reset_index(drop=True)


class _Number(Column):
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


class _Category(Column):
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
