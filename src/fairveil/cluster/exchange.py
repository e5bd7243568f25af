"""The exchange of rows between workers, through files that all of them reach.

A file has a block for each place that rows can go to, and a task reads its own block of every
file. Those reads grow with the square of the table, so a block holds nothing but its own rows: no
dictionary of the file's categories, and no list of the other blocks.
"""

from __future__ import annotations

import struct
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fairveil.cluster.pieces import TEXT
from fairveil.table.kinds import kind_of
from fairveil.table.reading.text import Text

# Of each block, the schema first: where it starts, its length, and its length when unpacked.
_ENTRY = struct.Struct("<3q")
_CODEC = "lz4"


@contextmanager
def whole_file(path: Path, within: Path | None = None) -> Iterator[Path]:
    """A task may die or run twice, so a file gets its name only when it is complete."""
    partial = (within or path.parent) / f".{uuid.uuid4().hex}{path.suffix}"
    yield partial
    partial.replace(path)


def scatter(frame: pd.DataFrame, places: NDArray[np.integer], count: int, path: Path) -> Path:
    """Write the rows for each of `count` places as one block, for `gather` to pick out."""
    order = np.argsort(places, kind="stable")
    batch = pa.record_batch({name: _plain(column, order) for name, column in frame.items()})
    edges = np.searchsorted(places[order], np.arange(count + 1)).tolist()
    with whole_file(path) as partial, partial.open("wb") as file:
        file.seek(_ENTRY.size * (count + 1))
        entries = [_put(file, batch.schema.serialize())]
        for start, end in pairwise(edges):
            entries.append(_put(file, batch[start:end].serialize() if end > start else b""))
        file.seek(0)
        file.write(b"".join(entries))
    return path


def keep(frame: pd.DataFrame, path: Path) -> Path:
    """Write rows that stay together and in order, as place 0."""
    return scatter(frame, np.zeros(len(frame), dtype=np.int8), 1, path)


def _plain(column: pd.Series, order: NDArray[np.intp]) -> pa.Array:
    array = pa.array(column, from_pandas=True)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if pa.types.is_dictionary(array.type):
        return array.dictionary.cast(TEXT).take(array.indices.take(order))
    return (array.cast(TEXT) if kind_of(column) == "category" else array).take(order)


def _put(file: BinaryIO, block: pa.Buffer | bytes) -> bytes:
    start = file.tell()
    length = file.write(pa.compress(block, _CODEC)) if len(block) else 0
    return _ENTRY.pack(start, length, len(block))


def _get(file: BinaryIO, block: int) -> pa.Buffer | None:
    file.seek(_ENTRY.size * block)
    start, length, size = _ENTRY.unpack(file.read(_ENTRY.size))
    file.seek(start)
    return pa.decompress(file.read(length), size, _CODEC) if size else None


def gather(files: Sequence[Path], places: Sequence[int]) -> pd.DataFrame:
    """In the order of the files. Text comes back as categories."""
    batches = []
    for path in files:
        with path.open("rb") as file:
            schema = pa.ipc.read_schema(_get(file, 0))
            blocks = (_get(file, place + 1) for place in places)
            batches += [pa.ipc.read_record_batch(one, schema) for one in blocks if one is not None]
    # Numbers are whole in some files and not in others.
    runs = [pa.Table.from_batches(alike) for _, alike in groupby(batches, lambda one: one.schema)]
    table = pa.concat_tables(runs or [schema.empty_table()], promote_options="permissive")
    return pd.DataFrame({name: _typed(table[name]) for name in table.column_names}, copy=False)


def _typed(column: pa.ChunkedArray) -> pd.Series:
    if column.type == TEXT:
        return Text.encode(column if len(column) else pa.array([], TEXT)).to_category()
    # As floats, large whole numbers would be rounded.
    gapped = {pa.int64(): pd.Int64Dtype()} if column.null_count else {}
    return column.to_pandas(types_mapper=gapped.get, use_threads=False)


def remove(files: Iterable[Path]) -> None:
    """Once a stage has ended, so that the disk holds the rows twice and not once for each stage."""
    for file in files:
        file.unlink()
