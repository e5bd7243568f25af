"""A Parquet table as pieces that a worker can hold, and the exchange of rows between workers."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from fairveil import compat
from fairveil.errors import InputError
from fairveil.table.kinds import distinct, kind_of
from fairveil.table.reading.database import is_database
from fairveil.table.reading.raw import unique_names

# About how many rows a task holds at once.
ROWS_AT_ONCE = 200_000

TEXT = pa.large_string()
_FLAT = "With a scheduler, the table should be one flat folder of Parquet files alone."
_TEXTS = (pa.string(), pa.string_view(), TEXT)


@dataclass(frozen=True)
class Piece:
    """Some row groups of one file, after `skipped` rows of it and `start` of the whole table."""

    number: int
    file: Path
    row_groups: range
    skipped: int
    start: int
    rows: int

    def columns(self) -> list[str]:
        return list(_places(pq.read_schema(self.file)))

    def read(self, names: Sequence[str] | None = None) -> pa.Table:
        """As Arrow, since pandas would round large whole numbers that have a gap among them."""
        with self.file.open("rb") as handle:
            try:
                file = pq.ParquetFile(handle)
                table = file.read_row_groups(self.row_groups, use_threads=False)
            except (OSError, pa.ArrowException):
                raise _unreadable(self.file) from None
        if len(table) != self.rows:
            raise InputError(f"{self.file} changed during the run, or differs on a worker.")
        places = _places(table.schema)
        columns = {name: table[places[name]] for name in names or places}
        return pa.table({name: one.cast(_usual(one.type)) for name, one in columns.items()})


def _usual(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _usual(kind.value_type))
    return TEXT if kind in _TEXTS else kind


def _places(schema: pa.Schema) -> dict[str, int]:
    """Each column under the reader's name for it. An index that pandas saved is no column."""
    own = [at for at, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    return dict(zip(unique_names([schema.names[at] for at in own], []), own, strict=True))


def _unreadable(file: Path) -> InputError:
    return InputError(f"Cannot read {file} as Parquet. {_FLAT}")


def _files(table: object) -> list[Path]:
    if not isinstance(table, str | os.PathLike):
        raise InputError(_FLAT)
    if is_database(table):
        raise InputError(
            "A cluster cannot read a database. Leave --scheduler out, or export the table to a "
            "folder of Parquet files."
        )
    path = Path(table).expanduser().resolve()
    try:
        if not path.is_dir():
            return [path]
        # Only the names that every Parquet reader passes over are left out.
        return sorted(file for file in path.iterdir() if file.name[0] not in "._")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def pieces_of(table: object) -> list[Piece]:
    pieces: list[Piece] = []
    files, start, names = _files(table), 0, None
    for file in files:
        try:
            about = pq.read_metadata(file)
            own = _places(about.schema.to_arrow_schema()).keys()
        except (OSError, pa.ArrowException):
            raise _unreadable(file) from None
        if (names := names or own) != own:
            raise InputError(f"{file.name} has other columns than {files[0].name}.")
        first, skipped, rows = 0, 0, 0
        for group in range(about.num_row_groups):
            rows += about.row_group(group).num_rows
            if rows and (rows >= ROWS_AT_ONCE // 2 or group == about.num_row_groups - 1):
                groups = range(first, group + 1)
                pieces.append(Piece(len(pieces), file, groups, skipped, start, rows))
                first, skipped, start, rows = group + 1, skipped + rows, start + rows, 0
    if not pieces:
        raise InputError("The table has no rows.")
    return pieces


def tally(column: pd.Series) -> pd.Series:
    """How often each value occurs, missing included, with a plain index that sums can align."""
    if kind_of(column) != "category":
        return column.value_counts(dropna=False)
    rows, texts = distinct(column)
    return pd.Series(
        np.bincount(rows), pd.Index([text or None for text in texts], dtype=compat.TEXT)
    )


def summed(tallies: Sequence[pd.Series]) -> pd.Series:
    return pd.concat(tallies).groupby(level=0, dropna=False).sum()


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A task may die or run twice, so a file gets its name only when it is complete."""
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    yield partial
    partial.replace(path)


def scatter(frame: pd.DataFrame, places: NDArray[np.integer], count: int, path: Path) -> None:
    """Write the rows for each of `count` places as one batch, for `gather` to pick out."""
    order = np.argsort(places, kind="stable")
    batch = pa.RecordBatch.from_pandas(frame.take(order), preserve_index=False, nthreads=1)
    edges = np.searchsorted(places[order], np.arange(count + 1))
    with whole_file(path) as partial, pa.ipc.new_file(partial, batch.schema) as file:
        for place in range(count):
            file.write_batch(batch[edges[place] : edges[place + 1]])


def gather(files: Sequence[Path], places: Sequence[int]) -> pd.DataFrame:
    batches = []
    for path in files:
        with pa.OSFile(str(path)) as handle:
            file = pa.ipc.open_file(handle)
            batches += [file.get_batch(place) for place in places]
    # Every task reads every file, so a frame for each would cost the square of the table's size.
    runs = (pa.Table.from_batches(alike) for _, alike in groupby(batches, _types))
    return joined([run.to_pandas(use_threads=False) for run in runs])


def _types(batch: pa.RecordBatch) -> tuple[pa.Schema, list[str]]:
    """pandas' types too: Arrow's do not say whether whole numbers may be missing."""
    return batch.schema, [one["numpy_type"] for one in batch.schema.pandas_metadata["columns"]]


def joined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    columns = {}
    for name in frames[0]:
        parts = [frame[name] for frame in frames]
        if any(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
            used = (part.astype("category").cat.remove_unused_categories() for part in parts)
            texts = [
                part.cat.set_categories(compat.as_text(part.cat.categories), rename=True)
                for part in used
            ]
            columns[name] = pd.Series(pd.api.types.union_categoricals(texts, sort_categories=True))
        else:
            columns[name] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(columns, copy=False)
