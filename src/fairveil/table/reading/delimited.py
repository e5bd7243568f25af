"""Reads delimited text into columns of text."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import islice, product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fairveil.errors import InputError
from fairveil.plan.input import SEPARATORS, Input
from fairveil.table.reading import layout
from fairveil.table.reading.decoding import to_utf8
from fairveil.table.reading.formulas import unguarded
from fairveil.table.reading.numbers import parse_numbers
from fairveil.table.reading.raw import Raw, check_width, counted, unique_names
from fairveil.table.reading.records import Records, unquoted
from fairveil.table.reading.text import Mask, Text, strings

MAX_ROW_BYTES = 16 * 2**20


def read_delimited(data: bytes, name: str, settings: Input) -> Raw:
    data, encoding = to_utf8(data, name, settings.encoding)
    skipped = settings.skip_lines or 0
    if skipped:
        last = next(islice(re.finditer(rb"\r\n?|\n", data), skipped - 1, None), None)
        data = data[last.end() :] if last else b""
    separator = settings.separator or layout.find_separator(data, name)
    records = Records(data, separator, first_line=skipped + 1)
    rows = layout.first_rows(records)
    if not rows:
        raise InputError(f"{name} is empty{' below skip_lines' if skipped else ''}.")
    if settings.skip_lines is None and settings.header is not False:
        rows = rows[layout.title_rows(rows) :]
    records.check_quotes(name, rows[0].start)

    word = next(word for word, mark in SEPARATORS.items() if mark == separator)
    decisions = [f"The encoding is {encoding}.", f"The separator is a {word}."]
    if not settings.encoding and not encoding.lower().startswith("utf"):
        decisions.insert(1, "That is a guess: if accents look wrong, set encoding under [input].")
    top = records.line(rows[0].start)
    if top > 1:
        decisions.append(f"Skipped {counted(top - 1, 'line')} above the table.")
    if settings.header is False:
        headers, start = [""] * len(rows[0].cells), rows[0].start
        decisions.append("There is no header, so the columns are column_1, column_2 and so on.")
    else:
        headers, start = _headers(rows), rows[0].end
    check_width(len(headers))
    if settings.header is None and layout.looks_like_data(rows):
        raise InputError(
            f"In {name}, line {top:,} looks like data and not like column names. Under [input], "
            "set header = false if it is data (the columns are then column_1, column_2 and so "
            "on), or header = true if it holds the names."
        )

    body = _Body(records, start, name)
    table = body.parse(len(headers))
    columns = [Text.encode(cells) for cells in table.columns]
    columns = [text.respelled(unguarded(text.values)).stripped() for text in columns]
    empty = _empty_rows(table, columns)
    repeated = np.zeros_like(empty)
    if settings.header is None and len(headers) > 1 and not layout.is_marked_header(rows):
        repeated = _rows_equal_to(headers, columns)
    for count, kind in (
        (empty.sum() + len(body.blanks), "empty row"),
        (repeated.sum(), "repeated header"),
    ):
        if count:
            decisions.append(f"Skipped {counted(int(count), kind)}.")
    kept = ~(empty | repeated)
    if not kept.all():
        columns = [text.rows(kept) for text in columns]

    if _ends_in_totals(columns):
        columns = [text.rows(slice(-1)) for text in columns]
        decisions.append("Skipped the last row, which holds totals.")

    names = _names(headers, columns, decisions)
    named = {name: text for name, text in zip(names, columns, strict=True) if name}
    return Raw(
        dict(named), decisions, body.places(kept), pointed=set(named if separator == "," else ())
    )


def _headers(rows: list[layout.Row]) -> list[str]:
    """The names, fitted to the rows where only one of the two ends in spare separators."""
    names = unguarded(strings(map(unquoted, rows[0].written))).to_pylist()
    names = [name.strip() for name in names]
    width = layout.usual_width(rows[1:]) or len(names)
    if any(any(row.cells[min(width, len(names)) :]) for row in rows):
        return names
    return (names + [""] * width)[:width]


def _names(headers: list[str], columns: list[Text], decisions: list[str]) -> list[str]:
    """Each column's name, or nothing for one that has neither a name nor a value."""
    kept = [bool(name or text.filled.any()) for name, text in zip(headers, columns, strict=True)]
    if not all(kept):
        decisions.append(f"Skipped {counted(kept.count(False), 'empty column')} with no name.")
    names = iter(
        unique_names([h for h, keep in zip(headers, kept, strict=True) if keep], decisions)
    )
    return [next(names) if keep else "" for keep in kept]


def _ends_in_totals(columns: list[Text]) -> bool:
    """Whether the last row says that it holds totals, and has the sum of a column."""
    if len(columns[0].codes) < 3:
        return False
    last = [text.values[text.codes[-1]].as_py() for text in columns]
    if not re.fullmatch(r"(?i)(grand )?(totals?|sum):?", next(filter(None, last), "")):
        return False
    for text, decimal in product(columns, ".,"):
        numbers = parse_numbers(text.values, decimal)[text.codes]
        if numbers[-1] and np.isclose(np.nansum(numbers[:-1]), numbers[-1]):
            return True
    return False


def _rows_equal_to(cells: list[str], columns: list[Text]) -> Mask:
    equal = np.ones(len(columns[0].codes), dtype=bool)
    for cell, text in zip(cells, columns, strict=True):
        equal &= text.equal_to(cell)[text.codes]
        if not equal.any():
            break
    return equal


def _empty_rows(table: pa.Table, columns: list[Text]) -> Mask:
    """Rows with no value, but for those written `"",,`: people with every value missing."""
    empty = _rows_equal_to([""] * len(columns), columns)
    if empty.any():
        first, *others = table.filter(empty).columns
        person = pc.equal(first, "").fill_null(False)
        for cells in others:
            person = pc.and_(person, cells.is_null())
        empty[empty] = ~person.to_numpy()
    return empty


class _Body:
    """The records below the header."""

    def __init__(self, records: Records, start: int, name: str) -> None:
        self.records, self.start, self.name = records, start, name
        # For each blank record of the wrong width, how many parsed rows come before it.
        self.blanks: list[int] = []

    def parse(self, width: int) -> pa.Table:
        """Every cell as text; one that is empty and has no quotes is null."""
        schema = pa.schema([(str(index), pa.string()) for index in range(width)])
        if self.start == len(self.records.data):
            return schema.empty_table()
        torn = []

        def on_wrong_width(row: pyarrow.csv.InvalidRow) -> str:
            if row.text.replace(self.records.separator, "").strip():
                torn.append(row)
                return "error"
            self.blanks.append(row.number - 1 - len(self.blanks))
            return "skip"

        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(self.records.data)[self.start :]),
                # Rows are numbered only when one thread reads them.
                pyarrow.csv.ReadOptions(
                    column_names=schema.names, use_threads=False, block_size=MAX_ROW_BYTES
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.records.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_wrong_width,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=schema,
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            pass  # Its message quotes the row, so it must not stay on as the context of ours.
        if not torn:
            raise InputError(f"{self.name} has a row of over {MAX_ROW_BYTES:,} bytes, the limit.")
        raise InputError(
            f"In {self.name}, line {self._line(torn[0].number - 1):,} has "
            f"{counted(torn[0].actual_columns, 'value')} where the table has {width}. Mend or "
            "remove that line; a value that holds the separator needs quotes round it. If the "
            "table starts further down or splits elsewhere, set skip_lines or separator under "
            "[input]."
        )

    def places(self, kept: Mask) -> Callable[[int], str]:
        def place(row: int) -> str:
            parsed = int(np.flatnonzero(kept)[row])
            return f"line {self._line(parsed + bisect_right(self.blanks, parsed)):,}"

        return place

    def _line(self, record: int) -> int:
        match = next(islice(self.records.scan(self.start), record, None))
        return self.records.line(match.start())
