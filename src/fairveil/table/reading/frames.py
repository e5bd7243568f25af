"""Tables whose columns come with types: DataFrames and Parquet."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
import pyarrow as pa

from fairveil.compat import own_copy
from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.table.kinds import kind_of, spell
from fairveil.table.reading.limits import check_width
from fairveil.table.reading.numbers import EXACT_BELOW
from fairveil.table.reading.raw import Raw, unique_names
from fairveil.table.reading.text import Text, strings

# Text that fits no domain, so that such a cell is counted among those that do not.
_NESTED = "\ufffd"


@runtime_checkable
class ArrowFrame(Protocol):
    """A table that hands over its columns through Arrow, as a Polars DataFrame does."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def read_frame(frame: pd.DataFrame) -> Raw:
    if frame.columns.empty:
        raise InputError("The table has no columns.")
    if frame.columns.nlevels > 1:
        raise InputError("The table has several levels of column names. Join them into one.")
    check_width(len(frame.columns))
    raw = Raw({}, [])
    names = unique_names([spell(name) for name in frame.columns], raw.decisions)
    for name, (_, column) in zip(names, frame.reset_index(drop=True).items(), strict=True):
        if isinstance(column.dtype, pd.CategoricalDtype):
            raw.categories.add(name)
            if column.cat.ordered:
                raw.orders[name] = [spell(value).strip() for value in column.cat.categories]
        elif pd.api.types.infer_dtype(column) != "string":
            raw.pointed.add(name)
        if kind_of(column) == "number":
            raw.numeric.add(name)
        try:
            raw.columns[name] = _column(column)
            raw.decisions.extend(_lost(name, column))
        except UnicodeError:
            raise InputError(f"Column {name!r} holds text that is not valid Unicode.") from None
        except (TypeError, pa.ArrowNotImplementedError):
            raise InputError(
                f"Column {name!r} holds lists or other nested values. Flatten it or remove it."
            ) from None
    return raw


def readable_alone(frame: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """The frame with no object that is an error, and numbers among text in the plan's mark."""

    def readable(cell: Any) -> Any:
        if isinstance(cell, str):
            return cell.encode(errors="replace").decode()
        if not pd.api.types.is_hashable(cell):
            return _NESTED
        is_fraction = isinstance(cell, float | np.floating | Decimal)
        return spell(_simplest(cell)).replace(".", ",") if is_fraction and decimal == "," else cell

    frame = own_copy(frame)
    for place in np.flatnonzero(frame.dtypes == np.dtype(object)):
        cells = [readable(cell) for cell in frame.iloc[:, place]]
        frame.isetitem(place, pd.Series(cells, frame.index, dtype=object))
    return frame


def _column(column: pd.Series) -> Text | pd.Series:
    """Whichever form the column takes, a cell's spelling follows from that cell alone."""
    kind = kind_of(column)
    if kind == "date":
        return _timestamps(column).dt.tz_localize(None).dt.as_unit("us")
    if kind == "number" and column.dtype.kind in "iuf":
        if column.dtype.kind == "f" and column.dtype.itemsize == 4:
            # Through its shortest spelling, or 0.1 would become 0.10000000149.
            column = pa.array(column).cast(pa.string()).cast(pa.float64()).to_pandas()
        numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
        limit = np.inf if column.dtype.kind == "f" else EXACT_BELOW
        if not (np.abs(numbers) >= limit).any():
            return pd.Series(numbers)
    elif kind == "number" or (
        column.dtype == object and pd.api.types.infer_dtype(column) != "string"
    ):
        return _objects([_simplest(cell) for cell in column])
    return Text.of(column).stripped()


def _objects(cells: list[Any]) -> Text | pd.Series:
    """Cell by cell, as a hash table takes True for 1, and spells both as whichever comes first."""
    if all(cell is None or type(cell) is float for cell in cells):
        return _column(pd.Series(cells, dtype=np.float64))
    return Text.encode(strings(map(spell, cells))).stripped()


def _simplest(cell: Any) -> Any:
    """A number as a float where that holds it, so that no decimal mark that is set changes it."""
    if not pd.api.types.is_hashable(cell):
        raise TypeError
    if pd.isna(cell):
        return None
    if isinstance(cell, Decimal):
        exact = abs(cell) < EXACT_BELOW and Decimal(repr(float(cell))) == cell
        return float(cell) if exact else str(cell)
    return float(cell) if type(cell) is int and abs(cell) < EXACT_BELOW else cell


def _timestamps(column: pd.Series) -> pd.Series:
    dates = column if column.dtype.kind == "M" else pd.to_datetime(column)
    if isinstance(dates.dtype, pd.ArrowDtype):
        return pa.array(dates).to_pandas(date_as_object=False)
    return dates


def _lost(name: str, column: pd.Series) -> Iterator[Note]:
    if kind_of(column) == "date":
        dates = _timestamps(column).dt
        zoned, fine = str(dates.tz) not in ("None", "UTC"), (dates.nanosecond > 0).any()
    elif column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        zoned = any(isinstance(cell, dt.datetime) and cell.utcoffset() for cell in column.dropna())
        fine = False
    else:
        return
    if zoned:
        said = f"Column {name!r} keeps its clock time and loses its time zone."
        yield Note("changed", said, [name])
    if fine:
        yield Note("changed", f"Column {name!r} is cut to whole microseconds.", [name])


def read_arrow(source: ArrowFrame) -> Raw:
    try:
        frame = _to_pandas(pa.table(source))
    except pa.ArrowException:
        raise InputError(
            "The table has a column of a type that fairveil does not read, or is a single "
            "column. Pass a DataFrame of numbers, dates and text."
        ) from None
    return read_frame(frame)


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    for index, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type) and pa.types.is_string_view(field.type.value_type):
            labels = table[index].cast(pa.dictionary(pa.int32(), pa.large_string()))
            table = table.set_column(index, field.name, labels)
    return table.to_pandas(
        ignore_metadata=True,
        date_as_object=False,
        types_mapper=lambda kind: (
            pd.ArrowDtype(kind) if pa.types.is_integer(kind) or pa.types.is_decimal(kind) else None
        ),
    )


def read_parquet(source: list[Path] | bytes, name: str) -> Raw:
    import pyarrow.parquet as pq

    try:
        given = pa.BufferReader(source) if isinstance(source, bytes) else list(map(str, source))
        # pyarrow would read the folder `zip=02139` as the number 2139.
        table = pq.read_table(given, partitioning=None)
        check_width(table.num_columns)
        # An index that pandas saved without a name is not a column of the table.
        table = table.drop_columns(
            [c for c in table.column_names if c.startswith("__index_level_")]
        )
        frame = _to_pandas(table)
    except (pa.ArrowException, OSError):
        raise InputError(
            f"{name} cannot be read as Parquet: it is damaged, or its parts do not agree. "
            "Export it again."
        ) from None
    raw = read_frame(frame)
    raw.decisions.insert(0, "The format is Parquet.")
    return raw
