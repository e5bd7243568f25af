"""Reads delimited text into columns of text."""

from __future__ import annotations

import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fairveil.arrays import Mask
from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.formats import counted
from fairveil.plan.input import SEPARATORS, Input
from fairveil.table.reading import layout, planned
from fairveil.table.reading.body import Body, column_names, rows_equal_to
from fairveil.table.reading.decoding import (
    by_line,
    is_guess,
    line_at,
    marked_encoding,
    recoded,
    to_utf8,
)
from fairveil.table.reading.doubts import Doubt
from fairveil.table.reading.formulas import unguarded
from fairveil.table.reading.limits import MAX_ROW_BYTES, check_lines, check_width, long_row
from fairveil.table.reading.raw import Raw
from fairveil.table.reading.records import Records
from fairveil.table.reading.text import Text


@dataclass(frozen=True)
class _Found:
    """The header, and the records under it."""

    headers: list[str]
    lines: _Lines
    decisions: list[str]
    # Whether the names are marked as such, so that no row repeats them.
    marked: bool = False
    row_names: bool = False


def read_delimited(
    data: bytes, name: str, settings: Input, names: Collection[str] | None = None
) -> Raw:
    """With the `names` that a plan gives, no row bears on how another is read."""
    if names is None:
        found = _by_rows(data, name, settings)
    else:
        found = _by_names(data, name, settings, names)
    headers, lines, decisions = found.headers, found.lines, found.decisions
    table = lines.parse(len(headers))
    if found.row_names:
        headers, table = headers[1:], table.remove_column(0)
        decisions.append("Skipped the row names that R puts before the first column.")
    columns = [Text.encode(cells) for cells in table.columns]
    columns = [text.respelled(unguarded(text.values)).stripped() for text in columns]
    empty = _empty_rows(table, columns)
    if count := int(empty.sum()) + len(lines.blanks):
        decisions.append(f"Skipped {counted(count, 'empty row')}.")
    if names is None:
        stated = bool(settings.header) and settings.skip_lines == 0
        kept = Body(columns, name, lines.place, decisions).people(
            empty,
            headers if settings.header is None and not found.marked else None,
            settings,
            found.marked or stated,
        )
    else:
        kept, columns = ~empty, planned.within_limit(columns, decisions)
    if not kept.all():
        columns = [text.rows(kept) for text in columns]

    called = column_names(headers, columns, decisions, keep_empty=names is not None)
    named = {name: text for name, text in zip(called, columns, strict=True) if name}
    return Raw(
        dict(named),
        decisions,
        lambda row: lines.place(int(np.flatnonzero(kept)[row])),
        pointed=set(named if lines.records.separator == "," else ()),
        decimal="," if lines.records.separator == ";" else ".",
    )


def _by_rows(data: bytes, name: str, settings: Input) -> _Found:
    """The layout that the rows show."""
    data, encoding = to_utf8(data, name, settings.encoding)
    check_lines(data, name)
    declared = layout.declared_separator(data)
    skipped = settings.skip_lines or int(bool(declared))
    if skipped:
        last = next(islice(re.finditer(rb"\r\n?|\n", data), skipped - 1, None), None)
        data = data[last.end() :] if last else b""
    footer = []
    if settings.skip_footer:
        data = _without_last_lines(data, settings.skip_footer)
        first = skipped + line_at(data, len(data))
        footer.append(layout.footer_note(settings.skip_footer, "line", first))
    separator = settings.separator or declared or layout.find_separator(data, name)
    records = Records(data, separator, first_line=skipped + 1)
    rows = layout.first_rows(records)
    if not rows:
        raise InputError(f"{name} is empty{' below skip_lines' if settings.skip_lines else ''}.")
    if row_names := settings.header is not False and layout.has_row_names(rows):
        top = rows[0]
        rows[0] = replace(top, written=[b'""', *top.written], cells=["", *top.cells])
    elif settings.skip_lines is None and settings.header is not False:
        rows = rows[layout.title_rows(rows) :]
    records.check_quotes(name, rows[0].start)

    decisions = _form(encoding, separator, settings)
    if settings.header is False:
        headers, start = [""] * len(rows[0].cells), rows[0].start
    else:
        headers, start = _headers(rows), rows[0].end
    check_width(len(headers))
    decisions += layout.judge_header(rows, name, "line", records.line(rows[0].start), settings)
    lines = _Lines(records, start, name)
    return _Found(headers, lines, [*decisions, *footer], layout.is_marked_header(rows), row_names)


def _by_names(data: bytes, name: str, settings: Input, names: Collection[str]) -> _Found:
    """The layout that the plan and the header line show."""
    headless = settings.header is False
    known = settings.encoding or marked_encoding(data, not headless)
    encoding = known or "utf-8"
    if known:
        data = recoded(data, known).removeprefix(BOM_UTF8)
    if not headless and (declared := layout.declared_separator(data)):
        stated = {"separator": settings.separator or declared}
        settings = settings.model_copy(update=stated)
        data = re.sub(rb"[^\r\n]*", b"", data, count=1)
    top = start = settings.skip_lines or 0
    headers: list[str] = []
    if headless:
        usual = "\t" if name.lower().endswith((".tsv", ".tab")) else ","
        separator: str = settings.separator or usual
    elif found := planned.find_head(data.splitlines(), settings, names, decoded=bool(known)):
        head, headers = found
        encoding, separator = known or head.encoding, head.separator
        top, start = head.line, head.line + 1
    else:
        raise InputError(f"{name} has no header{' below skip_lines' if top else ''}.")
    western = None
    if not known and encoding == "utf-8":
        data, western = by_line(data)
    elif not known:
        data = recoded(data, encoding)
    # pyarrow would take a mark off the first row alone.
    lines = data.replace(BOM_UTF8, b"").splitlines()
    least = planned.least_width(headers, names)
    least = min(least, len(headers) or least)
    check_width(max(least, len(headers)))
    headers = headers or [""] * least

    decisions = _form(encoding, separator, settings)
    decisions += layout.header_decisions("line", top + 1, settings)
    if headless and not settings.separator:
        text = (
            f"With differential privacy and no header, {decisions[1].lower()} If the file has "
            "another, set separator under [input]."
        )
        decisions[1] = Note("separator_assumed", text)
    if western:
        text = (
            f"Some lines, from line {western:,}, are not UTF-8 and were read as cp1252. If the "
            "file has another encoding, set encoding under [input]."
        )
        decisions.append(Note("encoding_assumed", text))
    if (unread := data.find("\ufffd".encode())) >= 0:
        text = (
            f"Some bytes, from line {line_at(data, unread):,}, are not {encoding} text and were "
            "replaced. With differential privacy the encoding is not guessed from the rows: set "
            "encoding under [input]."
        )
        decisions.append(Note("cells_unread", text))
    start, end = planned.between(
        start, len(lines), lambda index: layout.is_blank(lines[index]), "line", settings, decisions
    )
    sieve = planned.Sieve(separator, least, len(headers), None if headless else lines[top])
    rows, numbers = sieve.sift(lines[start:end], start + 1, decisions)
    records = Records(b"\n".join([*rows, b""]), separator)
    return _Found(headers, _Lines(records, 0, name, numbers), decisions)


def _form(encoding: str, separator: str, settings: Input) -> list[str]:
    word = next(word for word, mark in SEPARATORS.items() if mark == separator)
    decisions = [f"The encoding is {encoding}.", f"The separator is a {word}."]
    if not settings.encoding and is_guess(encoding):
        cause = f"The file does not state its encoding, so {encoding} is a guess."
        advice = "If accents look wrong, set encoding under [input]."
        decisions.insert(1, Doubt(cause, advice, "encoding"))
    return decisions


def _without_last_lines(data: bytes, count: int) -> bytes:
    """Empty lines at the very end are not counted."""
    end = len(data.rstrip(b" \t,;|\r\n"))
    line_end = b"\n" if b"\n" in data else b"\r"
    while count and end > 0:
        end, count = data.rfind(line_end, 0, end), count - 1
    return data[: end + 1]


def _headers(rows: list[layout.Row]) -> list[str]:
    """The names, fitted to the rows where only one of the two ends in spare separators."""
    names = layout.names_in(rows[0].written)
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

    def __init__(
        self, records: Records, start: int, name: str, numbers: list[int] | None = None
    ) -> None:
        self.records, self.start, self.name = records, start, name
        # Each record's line in the file, where some lines were taken out.
        self.numbers = numbers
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
            table = pyarrow.csv.read_csv(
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
        else:
            self._check_sizes(table)
            return table
        if not torn:
            raise long_row(self.name)
        first = torn[0]
        by_r = first.number == 1 and first.actual_columns == width + 1
        raise InputError(
            f"In {self.name}, line {self._line(first.number - 1):,} has "
            f"{counted(first.actual_columns, 'value')} where the table has {width}. Mend or "
            "remove that line; a value that holds the separator needs quotes round it. If the "
            "table starts further down, ends sooner or splits elsewhere, set skip_lines, "
            "skip_footer or separator under [input]."
            + " If R wrote the file, write it with row.names = FALSE."
            * by_r
        )

    def _check_sizes(self, table: pa.Table) -> None:
        """A row whose values have line breaks may be too long, though none of its lines is."""
        if len(self.records.data) > MAX_ROW_BYTES and b'"' in self.records.data:
            sizes = np.zeros(len(table), dtype=np.int64)
            for cells in table.columns:
                sizes += pc.binary_length(cells).fill_null(0).to_numpy()
            if (sizes > MAX_ROW_BYTES).any():
                raise long_row(self.name, self.place(int(sizes.argmax())))

    def place(self, parsed: int) -> str:
        return f"line {self._line(parsed + bisect_right(self.blanks, parsed)):,}"

    def _line(self, record: int) -> int:
        if self.numbers is not None:
            return self.numbers[record]
        match = next(islice(self.records.scan(self.start), record, None))
        return self.records.line(match.start())
