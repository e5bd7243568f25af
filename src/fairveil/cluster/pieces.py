"""A Parquet table as pieces that a worker can hold, and the exchange of rows between workers."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.table.kinds import Kind, distinct, kind_of

# About how many rows a task holds at once.
ROWS_AT_ONCE = 200_000

_EMPTY: dict[Kind, str] = {"number": "float64", "date": "datetime64[us]", "category": "category"}


@dataclass(frozen=True)
class Piece:
    """Some row groups of one file. `start` is the place of its first row in the whole table."""

    number: int
    file: Path
    row_groups: range
    start: int
    rows: int

    def read(self) -> pd.DataFrame:
        table = pq.ParquetFile(self.file).read_row_groups(self.row_groups, use_threads=False)
        return table.to_pandas(strings_to_categorical=True, use_threads=False, ignore_metadata=True)


def pieces_of(table: object) -> list[Piece]:
    path = Path(table).resolve() if isinstance(table, str | os.PathLike) else None
    files = [] if path is None else sorted(path.rglob("*")) if path.is_dir() else [path]
    files = [f for f in files if f.suffix.lower() == ".parquet" and f.name[0] not in "._"]
    if not files or any(
        file.parent != files[0].parent or "=" in file.parent.name for file in files
    ):
        raise InputError("With a scheduler, the table should be one flat folder of Parquet files.")
    pieces: list[Piece] = []
    start, names = 0, None
    for file in files:
        try:
            about = pq.read_metadata(file)
        except (OSError, pa.ArrowException):
            raise InputError(f"Cannot read {file} as Parquet.") from None
        if (names := names or about.schema.names) != about.schema.names:
            raise InputError(f"{file.name} has other columns than {files[0].name}.")
        first, rows = 0, 0
        for group in range(about.num_row_groups):
            rows += about.row_group(group).num_rows
            if rows and (rows >= ROWS_AT_ONCE // 2 or group == about.num_row_groups - 1):
                pieces.append(Piece(len(pieces), file, range(first, group + 1), start, rows))
                first, start, rows = group + 1, start + rows, 0
    if not pieces:
        raise InputError("The table has no rows.")
    return pieces


def conformed(frame: pd.DataFrame, types: Mapping[str, Kind]) -> pd.DataFrame:
    """The columns of `types`, which a piece must hold as the sample does."""
    frame = frame[list(types)]
    for name, kind in types.items():
        if frame[name].isna().all():
            frame[name] = pd.Series(None, frame.index, _EMPTY[kind])
        elif kind_of(frame[name]) != kind:
            raise InputError(
                f"{name!r} is a {kind} in some files and not in others. Store it as one type, or "
                "list it under [columns] categorical."
            )
    return frame


def tally(column: pd.Series) -> pd.Series:
    """How often each value occurs, missing included, with a plain index that sums can align."""
    if kind_of(column) != "category":
        return column.value_counts(dropna=False)
    rows, texts = distinct(column)
    return pd.Series(np.bincount(rows), pd.Index([text or None for text in texts], dtype="str"))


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
    frames = []
    for path in files:
        with pa.OSFile(str(path)) as handle:
            file = pa.ipc.open_file(handle)
            frames += [file.get_batch(place).to_pandas(use_threads=False) for place in places]
    return joined(frames)


def joined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    columns = {}
    for name in frames[0]:
        parts = [frame[name] for frame in frames]
        if any(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
            used = (part.astype("category").cat.remove_unused_categories() for part in parts)
            texts = [
                part.cat.set_categories(part.cat.categories.astype("str"), rename=True)
                for part in used
            ]
            columns[name] = pd.Series(pd.api.types.union_categoricals(texts, sort_categories=True))
        else:
            columns[name] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(columns, copy=False)
