"""A column's bins, made from its public domain alone. The last bin is for missing values."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.table.public_domain import Categories, Interval

EVEN_BINS = 100
MICROSECONDS_A_DAY = 86_400_000_000


class CategoryBins:
    def __init__(self, domain: Categories) -> None:
        self.domain = domain
        self.size = len(domain.values) + 1

    def encode(self, column: pd.Series) -> NDArray[np.intp]:
        return self.domain.codes(column)

    def decode(self, codes: NDArray[np.intp], rng: np.random.Generator) -> pd.Series:
        listed = np.where(codes == self.size - 1, -1, codes)
        return pd.Series(pd.Categorical.from_codes(listed, list(self.domain.values)))


class RangeBins:
    """Even bins, finer near the lower bound, where amounts crowd. Each bound is a bin of its own.

    No bin straddles `cut`; `cut_bin` is the one that starts there.
    """

    def __init__(self, domain: Interval, cut: float | None = None) -> None:
        self.domain = domain
        low, high = domain.low, domain.high
        even = np.linspace(low, high, EVEN_BINS + 1)
        finer = low + (even[1] - low) / 2.0 ** np.arange(1, 5)
        cuts = [] if cut is None or not low < cut <= high else [cut]
        starts = np.concatenate([even, finer, [np.nextafter(low, high)], cuts])
        self.starts = np.unique(np.ceil(starts) if domain.whole else starts)
        self.size = len(self.starts) + 1
        self.cut_bin = int(np.searchsorted(self.starts, cuts[0])) if cuts else None

    def encode(self, column: pd.Series) -> NDArray[np.intp]:
        values = self.domain.clamp(column)
        if self.domain.whole and self.domain.kind == "number":
            values = np.rint(values)
        codes = np.searchsorted(self.starts, values, side="right") - 1
        return np.where(np.isnan(values), self.size - 1, codes)

    def decode(self, codes: NDArray[np.intp], rng: np.random.Generator) -> pd.Series:
        starts = np.append(self.starts, math.nan)[codes]
        ends = np.append(self.starts[1:], [self.domain.high, math.nan])[codes]
        values = starts + rng.random(len(codes)) * (ends - starts)
        values = np.minimum(values, np.maximum(starts, np.nextafter(ends, -math.inf)))
        if self.domain.whole:
            values = np.floor(values)
        if self.domain.kind == "date":
            return pd.Series(np.rint(values * MICROSECONDS_A_DAY).astype("datetime64[us]"))
        return pd.Series(values, dtype="Int64" if self.domain.whole else "float64")


Bins = CategoryBins | RangeBins
