"""Writes a table so that the reader gets the same cells back, and no trace of how it was held."""

from __future__ import annotations

import os
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairveil.errors import InputError
from fairveil.progress import step
from fairveil.table.kinds import kind_of, spell
from fairveil.table.reading.formulas import guarded
from fairveil.table.reading.text import Text, matches, strings

_ROWS_AT_ONCE = 200_000


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `frame` as CSV or Parquet, by the path's ending. It appears whole or not at all."""
    path = Path(path)
    write = {".csv": _write_csv, ".parquet": _write_parquet}.get(path.suffix.lower())
    if write is None:
        raise InputError(f"Cannot tell which format {path.name} is. End it in .csv or .parquet.")
    names = [spell(name).strip() for name in frame.columns]
    if not names or not all(names) or len(set(names)) < len(names):
        raise InputError("A table to write needs columns, each with a name of its own.")
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with step("Writing the table"), partial.open("wb") as file:
            write(frame.set_axis(names, axis="columns"), file)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if partial.exists():
            partial.unlink()


def _write_parquet(frame: pd.DataFrame, file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    table = pa.table({name: _plain_array(column) for name, column in frame.items()})
    pq.write_table(table, file, store_schema=False)


def _plain_array(column: pd.Series) -> pa.Array:
    if kind_of(column) == "date":
        column = column.dt.tz_localize(None).dt.as_unit("us")
    if kind_of(column) != "category":
        return pa.array(column, from_pandas=True)
    # Spelled out row by row: the order and the unused entries of categories tell of the source.
    text = Text.of(column)
    return pc.if_else(matches(text.values, ""), None, text.values).take(text.codes)


def _write_csv(frame: pd.DataFrame, file: BinaryIO) -> None:
    columns = [Text.of(column) for _, column in frame.items()]
    for name, column in zip(frame.columns, columns, strict=True):
        if "\0" in name or matches(column.values, r".*\x00.*").any():
            raise InputError(
                f"Column {name!r} holds a NUL character, which CSV cannot hold. Use Parquet."
            )
    names = strings(frame.columns)
    # Quotes round every name tell the reader that a line which looks like data is the header.
    like_data = matches(names, r"[^\pL]*[0-9].*|.*[0-9].*[0-9].*[0-9].*").any() or any(
        column.holds(name) for name, column in zip(frame.columns, columns, strict=True)
    )
    header = _quoted(guarded(names)) if like_data else _fields(names)
    file.write(",".join(header.to_pylist()).encode() + b"\n")

    fields = [_fields(column.values) for column in columns]
    comma, nothing, line_end, kept_row = strings([",", "", "\n", '""' + "," * (len(names) - 1)])
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        cells = [
            values.take(column.codes[start : start + _ROWS_AT_ONCE])
            for values, column in zip(fields, columns, strict=True)
        ]
        lines = pc.binary_join_element_wise(*cells, comma)
        # A row with every value missing must not look like an empty line, which is skipped.
        lines = pc.if_else(pc.less(pc.binary_length(lines), len(names)), kept_row, lines)
        lines = pc.binary_join_element_wise(lines, nothing, line_end)
        end = np.frombuffer(lines.buffers()[1], dtype=np.int64)[len(lines)]
        file.write(lines.buffers()[2][: int(end)])


def _fields(values: pa.Array) -> pa.Array:
    """Any separator in a value is quoted, so that only the true one shows outside quotes."""
    values = guarded(values)
    return pc.if_else(matches(values, r'.*[,;|\t"\r\n\x{feff}].*|\s.*'), _quoted(values), values)


def _quoted(values: pa.Array) -> pa.Array:
    quote, nothing = strings(['"', ""])
    doubled = pc.replace_substring(values, '"', '""')
    return pc.binary_join_element_wise(quote, doubled, quote, nothing)
