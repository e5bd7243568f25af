"""Reads delimited text into columns of text."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fairveil.arrays import Mask
from fairveil.errors import InputError
from fairveil.plan.input import SEPARATORS, Input
from fairveil.table.reading import layout
from fairveil.table.reading.body import Body, column_names, rows_equal_to
from fairveil.table.reading.decoding import to_utf8
from fairveil.table.reading.formulas import unguarded
from fairveil.table.reading.limits import check_width
from fairveil.table.reading.raw import Raw, counted
from fairveil.table.reading.records import Records, unquoted
from fairveil.table.reading.text import Text, strings

MAX_ROW_BYTES = 16 * 2**20


def read_delimited(data: bytes, name: str, settings: Input) -> Raw:
    data, encoding = to_utf8(data, name, settings.encoding)
    skipped = settings.skip_lines or 0
    if skipped:
        last = next(islice(re.finditer(rb"\r\n?|\n", data), skipped - 1, None), None)
        data = data[last.end() :] if last else b""
    if settings.skip_footer:
        data = _without_last_lines(data, settings.skip_footer)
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
    if settings.header is False:
        headers, start = [""] * len(rows[0].cells), rows[0].start
    else:
        headers, start = _headers(rows), rows[0].end
    check_width(len(headers))
    decisions += layout.judge_header(rows, name, "line", records.line(rows[0].start), settings)

    lines = _Lines(records, start, name)
    table = lines.parse(len(headers))
    columns = [Text.encode(cells) for cells in table.columns]
    columns = [text.respelled(unguarded(text.values)).stripped() for text in columns]
    empty = _empty_rows(table, columns)
    if count := int(empty.sum()) + len(lines.blanks):
        decisions.append(f"Skipped {counted(count, 'empty row')}.")
    marked = layout.is_marked_header(rows)
    stated = bool(settings.header) and settings.skip_lines == 0
    kept = Body(columns, name, lines.place, decisions).people(
        empty,
        headers if settings.header is None and not marked else None,
        settings,
        marked or stated,
    )
    if not kept.all():
        columns = [text.rows(kept) for text in columns]

    names = column_names(headers, columns, decisions)
    named = {name: text for name, text in zip(names, columns, strict=True) if name}
    return Raw(
        dict(named),
        decisions,
        lambda row: lines.place(int(np.flatnonzero(kept)[row])),
        pointed=set(named if separator == "," else ()),
    )


def _without_last_lines(data: bytes, count: int) -> bytes:
    """Empty lines at the very end are not counted."""
    end = len(data.rstrip(b" \t,;|\r\n"))
    line_end = b"\n" if b"\n" in data else b"\r"
    while count and end > 0:
        end, count = data.rfind(line_end, 0, end), count - 1
    return data[: end + 1]


def _headers(rows: list[layout.Row]) -> list[str]:
    """The names, fitted to the rows where only one of the two ends in spare separators."""
    names = unguarded(strings(map(unquoted, rows[0].written))).to_pylist()
    names = [name.strip() for name in names]
    width = layout.usual_width(rows[1:]) or len(names)
    if any(any(row.cells[min(width, len(names)) :]) for row in rows):
        return names
    return (names + [""] * width)[:width]


def _empty_rows(table: pa.Table, columns: list[Text]) -> Mask:
    """Rows with no value, but for those written `"",,`: people with every value missing."""
    empty = rows_equal_to([""] * len(columns), columns)
    if empty.any():
        first, *others = table.filter(empty).columns
        person = pc.equal(first, "").fill_null(False)
        for cells in others:
            person = pc.and_(person, cells.is_null())
        empty[empty] = ~person.to_numpy()
    return empty


class _Lines:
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
            "table starts further down, ends sooner or splits elsewhere, set skip_lines, "
            "skip_footer or separator under [input]."
        )

    def place(self, parsed: int) -> str:
        return f"line {self._line(parsed + bisect_right(self.blanks, parsed)):,}"

    def _line(self, record: int) -> int:
        match = next(islice(self.records.scan(self.start), record, None))
        return self.records.line(match.start())
