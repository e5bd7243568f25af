"""The oldest people share one number while a table is protected, and a true label afterwards."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from fairveil.errors import InputError
from fairveil.table.cells import Labels, cell_column, parse
from fairveil.table.kinds import distinct


@dataclass(frozen=True)
class Pool:
    """A column of whole numbers from `far` to `value`, where `value` stands for all beyond it."""

    value: int
    far: int
    suffix: str

    @cached_property
    def labels(self) -> dict[str, tuple[str, ...]]:
        """Every label that `respell` can write. They do not depend on the rows, so reveal none."""
        labels = {}
        low, high = sorted((self.value, self.far))
        for end in range(low, high + 1):
            first, last = sorted((end, self.value))
            members = tuple(map(str, range(first, last + 1)))
            labels[f"{end}{self.suffix}"] = members
            labels[f"{end}{self.suffix}?"] = (*members, "")
        return labels

    def respell(self, cells: pd.Series, hierarchy: Labels | None = None) -> pd.Series:
        """Open the end of each cell that reaches the pool. If none does, the dtype survives."""
        codes, texts = distinct(cells)
        opened = [self._opened(text, hierarchy, str(cells.name)) for text in texts]
        return cells if opened == texts else cell_column(codes, opened, cells)

    def _opened(self, text: str, hierarchy: Labels | None, column: str) -> str:
        cell = parse(text, hierarchy)
        if text in self.labels and not (hierarchy and text in hierarchy):
            return text
        if (bounds := cell.bounds()) is None:
            if cell.values:
                raise InputError(
                    f"{column!r} is pooled under [safe_harbor], but some of its cells do not stand "
                    "for numbers. Take it out of [columns] hierarchies."
                )
            return text
        low, high = bounds
        if self.far < self.value:
            reaches, end = high >= self.value, max(self.far, min(math.floor(low), self.value))
        else:
            reaches, end = low <= self.value, min(self.far, max(math.ceil(high), self.value))
        return f"{end}{self.suffix}{'?' * cell.missing}" if reaches else text
