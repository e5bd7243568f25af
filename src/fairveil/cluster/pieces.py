"""A table as pieces that a worker can hold, and counts that can be summed over them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fairveil import compat
from fairveil.errors import InputError
from fairveil.privacy.outliers import MOST_STRAYS
from fairveil.table.kinds import distinct, kind_of
from fairveil.table.reading.database import is_database
from fairveil.table.reading.folders import Part, check_columns, parts_of
from fairveil.table.reading.raw import unique_names

# About how many rows a task holds at once.
ROWS_AT_ONCE = 200_000

TEXT = pa.large_string()
_FOLDER = "With a scheduler, the table should be a folder of Parquet files, or of CSV files."
_TEXTS = (pa.string(), pa.string_view(), TEXT)
_STEPS = 101


@dataclass(frozen=True)
class Piece:
    """Some row groups of a Parquet file, after `skipped` rows of its name and `start` of all."""

    number: int
    part: Part
    row_groups: range
    skipped: int
    start: int
    rows: int

    @property
    def place(self) -> str:
        return f"{self.part.name}, counting from its row {self.skipped + 1:,}"

    def columns(self) -> list[str]:
        return list(_places(pq.read_schema(self.part.file)) | self.part.keys)

    def read(self, names: Sequence[str] | None = None) -> pa.Table:
        """As Arrow, since pandas would round large whole numbers that have a gap among them."""
        with self.part.named():
            handle = self.part.file.open("rb")
        with handle:
            try:
                file = pq.ParquetFile(handle)
                table = file.read_row_groups(self.row_groups, use_threads=False)
            except (OSError, pa.ArrowException):
                raise _unreadable(self.part) from None
        if len(table) != self.rows:
            raise InputError(f"{self.part.name} changed during the run, or differs on a worker.")
        columns = {name: table[at] for name, at in _places(table.schema).items()}
        for name, text in self.part.keys.items():
            columns.setdefault(name, pa.repeat(pa.scalar(text or None, TEXT), len(table)))
        return pa.table({n: columns[n].cast(_usual(columns[n].type)) for n in names or columns})


def _usual(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _usual(kind.value_type))
    return TEXT if kind in _TEXTS else kind


def _places(schema: pa.Schema) -> dict[str, int]:
    """Each column under the reader's name for it. An index that pandas saved is no column."""
    own = [at for at, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    return dict(zip(unique_names([schema.names[at] for at in own], []), own, strict=True))


def _unreadable(part: Part) -> InputError:
    return InputError(f"Cannot read {part.name} as Parquet. {_FOLDER}")


def files_of(table: object) -> list[Part]:
    if not isinstance(table, str | os.PathLike):
        raise InputError(_FOLDER)
    if is_database(table):
        raise InputError(
            "A cluster cannot read a database. Leave --scheduler out, or export the table to a "
            "folder of Parquet files."
        )
    path = Path(table).expanduser().resolve()
    if not os.path.isdir(path) and not os.path.isfile(path):
        raise InputError(f"Cannot read {path}: there is no such file or folder.")
    return parts_of(path) if path.is_dir() else [Part.alone(path)]


def pieces_of(parts: Sequence[Part]) -> list[Piece]:
    """Of Parquet files. Neighbours of one name are blocks of one text file."""
    pieces: list[Piece] = []
    start, skipped, columns = 0, 0, []
    for at, part in enumerate(parts):
        try:
            about = pq.read_metadata(part.file)
            columns.append(list(_places(about.schema.to_arrow_schema())))
        except (OSError, pa.ArrowException):
            raise _unreadable(part) from None
        first, rows, skipped = 0, 0, skipped * (part.name == parts[at - 1].name)
        for group in range(about.num_row_groups):
            rows += about.row_group(group).num_rows
            if rows and (rows >= ROWS_AT_ONCE // 2 or group == about.num_row_groups - 1):
                groups = range(first, group + 1)
                pieces.append(Piece(len(pieces), part, groups, skipped, start, rows))
                first, skipped, start, rows = group + 1, skipped + rows, start + rows, 0
    check_columns(parts, columns)
    if not pieces:
        raise InputError("The table has no rows.")
    return pieces


def shares_of(rows: int) -> int:
    """Into how many shares so many rows go, for a task to hold one."""
    return -(-rows // ROWS_AT_ONCE)


def tally(column: pd.Series) -> pd.Series:
    """How often each value occurs, missing included, with a plain index that sums can align."""
    if kind_of(column) != "category":
        return column.value_counts(dropna=False)
    rows, texts = distinct(column)
    return pd.Series(
        np.bincount(rows), pd.Index([text or None for text in texts], dtype=compat.TEXT)
    )


def outline(column: pd.Series) -> pd.Series:
    """A tally of only the ends and percentiles of a range, which tell its span from its strays."""
    if kind_of(column) != "category":
        values = column.dropna().drop_duplicates().sort_values()
        ends = np.r_[: MOST_STRAYS + 1, -MOST_STRAYS - 1 : 0] % max(len(values), 1)
        steps = np.linspace(0, len(values) - 1, _STEPS).astype(int)
        column = values.take(np.union1d(ends, steps)) if len(values) else column.head(1)
    return tally(column)


def summed(tallies: Sequence[dict[str, pd.Series]]) -> dict[str, pd.Series]:
    """Column by column."""
    return {
        name: pd.concat([one[name] for one in tallies]).groupby(level=0, dropna=False).sum()
        for name in tallies[0]
    }
