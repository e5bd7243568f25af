"""Re-identification risk, from the sizes of the classes of rows that look alike."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.privacy.records import Risk

_SIZE_BINS = {"1": 1, "2–4": 2, "5–9": 5, "10–19": 10, "20–49": 20, "50+": 50}


def classes_of(table: pd.DataFrame, columns: Sequence[str]) -> NDArray[np.intp]:
    """Number the rows so that equal numbers mean equal cells. Missing equals missing."""
    keys, bound = np.zeros(len(table), dtype=np.int64), 1
    for name in columns:
        codes, values = pd.factorize(table[name], use_na_sentinel=False)
        if bound * len(values) >= 2**62:
            keys, seen = pd.factorize(keys)
            bound = len(seen)
        keys, bound = keys * len(values) + codes, bound * len(values)
    return pd.factorize(keys)[0]


def risk_of(classes: NDArray[np.intp], columns: Sequence[str]) -> Risk:
    sizes = np.bincount(classes)
    bins = np.searchsorted(list(_SIZE_BINS.values()), sizes, side="right") - 1
    rows = np.bincount(bins, sizes, len(_SIZE_BINS))
    return Risk(
        columns=tuple(columns),
        classes=len(sizes),
        unique_share=float((sizes == 1).sum() / len(classes)),
        prosecutor_max=float(1 / sizes.min()),
        prosecutor_mean=len(sizes) / len(classes),
        rows_by_class_size=dict(zip(_SIZE_BINS, map(int, rows), strict=True)),
    )


def table_risk(table: pd.DataFrame, columns: Sequence[str]) -> Risk:
    return risk_of(classes_of(table, columns), columns)
