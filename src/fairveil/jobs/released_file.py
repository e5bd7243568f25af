"""Reads a released table, ours or another tool's, and its key."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.pipeline.names import require
from fairveil.plan import Plan
from fairveil.table.kinds import Kind, kind_of
from fairveil.table.package import Package
from fairveil.table.reading import TableLike, load
from fairveil.table.writing import WRITTEN

SOURCE_ROW = "source_row"


def read_ours(file: TableLike, plan: Plan, types: Mapping[str, Kind]) -> pd.DataFrame:
    """The plan's `[input]` and spellings of missing are about the source, so they do not apply."""
    text = [name for name, kind in types.items() if kind == "category"]
    return load(file, cells=[*plan.columns.quasi, *text], settings=WRITTEN).frame


def package_of(file: TableLike) -> Package | None:
    return None if isinstance(file, pd.DataFrame) else Package.beside(file)


def read_release(file: TableLike, plan: Plan) -> pd.DataFrame:
    if package := package_of(file):
        return read_ours(file, plan, package.types)
    return load(file, plan, cells=plan.columns.quasi, used=plan.columns.sensitive).frame


def read_key(key: TableLike, released: int, original: int) -> NDArray[np.intp]:
    """For each released row, its place in the original, from 0."""
    table = load(key).frame
    column = table[require(SOURCE_ROW, list(table.columns), "A key", "this one")]
    if len(column) != released:
        raise InputError(
            f"The key has {len(column):,} rows and the release {released:,}. Use the key.csv that "
            "was written with this release."
        )
    if kind_of(column) != "number" or not column.isin(np.arange(1, original + 1)).all():
        raise InputError(
            f"The key should hold row numbers from 1 to {original:,}, the original's length. "
            "Is this the table that the release was made from?"
        )
    return column.to_numpy(dtype=np.intp) - 1
