"""Finds the separator and the header in the first lines of delimited text."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, takewhile

from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.formats import counted
from fairveil.plan.input import Input
from fairveil.table.reading.dates import DATE_LIKE
from fairveil.table.reading.doubts import Doubt
from fairveil.table.reading.formulas import unguarded
from fairveil.table.reading.limits import check_width
from fairveil.table.reading.records import Records, is_quoted, unquoted
from fairveil.table.reading.text import strings

MARKS = ",;\t|"
_SAMPLE_BYTES = 2**20
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000
VALUE = re.compile(rf"[-+]?[.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?|{DATE_LIKE}")
NO_NAME = re.compile(r"(?i)[\W\d]*|#?n/?a|nan|null|none|unknown|missing")
_SHORT_NAME = re.compile(r"\D+\d")


@dataclass(frozen=True)
class Row:
    start: int
    end: int
    written: list[bytes]
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def blank(self) -> bool:
        return not self.filled and self.written != [b'""'] + [b""] * (len(self.cells) - 1)


def is_blank(line: bytes) -> bool:
    return not line.strip(b" \t,;|")


def names_in(fields: list[bytes]) -> list[str]:
    return [name.strip() for name in unguarded(strings(map(unquoted, fields))).to_pylist()]


def declared_separator(data: bytes) -> str | None:
    """That of a first line such as `sep=;`, which Excel reads and some programs write."""
    match = re.match(rb'(?i)"?sep=([,;\t| ])"?[,;\t| ]*+(?:[\r\n]|\Z)', data)
    return match[1].decode() if match else None


def is_spaced(data: bytes) -> bool:
    """Whether the first line is quoted names with a space between, as R writes by default."""
    return re.match(rb'"[^"\r\n]*+"(?: "[^"\r\n]*+")++(?:[\r\n]|\Z)', data) is not None


def find_separator(data: bytes, name: str) -> str:
    if is_spaced(data):
        return " "
    first, *others = separators(data[:_SAMPLE_BYTES].decode(errors="ignore")) or [","]
    if others:
        cause = f"{name} splits evenly at {' and at '.join(map(repr, (first, *others)))}."
        advice = 'Name its separator under [input], such as separator = ";".'
        raise InputError(Doubt(cause, advice, "separator"))
    return first


def separators(sample: str) -> list[str]:
    """The marks that split the most lines evenly. One that splits fewer is part of the values."""
    # Counted, as clevercsv's sniffer takes the commas of `Li, Jo;Lee, Ann` despite the header.
    bare = re.sub(r'"(?<![^,;|\t\r\n ]")(?:[^"]++|"")*+(?:"|\Z)', "x", sample)
    first = re.split(r"[\r\n]+", bare, maxsplit=_SAMPLE_ROWS)[:_SAMPLE_ROWS]
    lines = [line for line in first if line.strip()]
    even = {}
    for mark in MARKS:
        counts = Counter(line.count(mark) for line in lines if mark in line)
        if counts and 2 * counts.total() >= len(lines):
            even[mark] = max(counts.values())
    if not even:
        return [mark for mark in MARKS if lines and mark in lines[0]][:1]
    return [mark for mark in even if even[mark] == max(even.values())]


def first_rows(records: Records) -> list[Row]:
    """A sample that starts at the first line with anything on it, and has its blank rows."""
    rows: list[Row] = []
    cells = 0
    top = re.match(rb"(?:[ \t,;|]*+[\r\n])*+", records.data)
    for match in islice(records.scan(top.end() if top else 0), _SAMPLE_ROWS):
        if not rows:
            check_width(re.sub(rb'"[^"]*"', b"", match[1]).count(records.separator.encode()) + 1)
        written = records.fields(match[1])
        row = Row(match.start(), match.end(), written, [unquoted(f).strip() for f in written])
        if rows or row.filled:
            rows.append(row)
        cells += len(written)
        if cells > _SAMPLE_CELLS and len(rows) > 10:
            break
    return rows


def usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if not row.blank)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def has_row_names(rows: list[Row]) -> bool:
    """Whether R's write.table wrote this: each row starts with a quoted name that has no header."""
    header, body = rows[0], [row for row in rows[1:] if not row.blank]
    names = [row.cells[0] for row in body]
    if not (
        len(header.cells) > 1
        and all(map(is_quoted, header.written))
        and usual_width(body) == len(header.cells) + 1
        and all(is_quoted(row.written[0]) for row in body)
        and len(set(names)) == len(names)
        and any(row.cells[-1] for row in body)
    ):
        return False
    # The first line could also be a title over a table in which everything is quoted.
    bare = any(not is_quoted(field) for row in body for field in row.written)
    return all(map(str.isdigit, names)) or (bare and not _names_numbers(body))


def title_rows(rows: list[Row]) -> int:
    """How many rows stand above the table."""
    width = usual_width(rows)
    fullest = max(row.filled for row in rows if len(row.cells) == width)
    if fullest < 2 or is_marked_header(rows):
        return 0

    def sparse(row: Row) -> bool:
        over_index = len(row.cells) == 2 and row.filled == 1 and not row.cells[0]
        return not over_index and (2 * row.filled <= fullest or len(row.cells) < fullest)

    top = next(index for index, row in enumerate(rows) if not sparse(row))
    if rows[top + 1 : top + 2] and rows[top + 1].blank and len(rows[top].cells) != width:
        top = next((i for i in range(top + 1, len(rows)) if not sparse(rows[i])), top)
    # Notes may fill most of a row. The header is then the full row of words under the last one.
    words = len(list(takewhile(lambda row: not any(map(VALUE.fullmatch, row.cells)), rows)))
    last = words - 1
    if (
        last > top + 1
        and rows[top].filled < rows[last].filled == fullest
        and sparse(rows[last - 1])
        and _names_numbers(rows[last:])
    ):
        return last
    # A line of several cells may be a header that lacks names, so it takes a reason to skip it.
    if top and not _names_numbers(rows[top:]) and not rows[top - 1].blank:
        return next((index for index in range(top) if rows[index].filled > 1), top)
    return top


def is_marked_header(rows: list[Row]) -> bool:
    """Whether every name is in quotes, in a file that otherwise quotes only where it must."""
    needless = re.compile(rb'"[^,;|"\s][^,;|"\t\r\n]*"')
    return (
        all(map(is_quoted, rows[0].written))
        and len(rows[0].cells) == usual_width(rows)
        and not any(needless.fullmatch(f) and f.isascii() for r in rows[1:] for f in r.written)
    )


def looks_like_data(rows: list[Row]) -> bool:
    """Whether the first row is of a piece with those below it."""
    if is_marked_header(rows) or _names_numbers(rows):
        return False
    columns = [(top, below) for top, below in _columns(rows) if top]
    if any(VALUE.fullmatch(top) and mostly_values(below) for top, below in columns):
        return True
    return any(
        top in below or (shaped_alike(top, below) and not _SHORT_NAME.fullmatch(top))
        for top, below in columns
    )


def header_decisions(unit: str, top: int, settings: Input) -> list[str]:
    decisions = [f"Skipped {counted(top - 1, unit)} above the table."] if top > 1 else []
    if settings.header is False:
        decisions.append("There is no header, so the columns are column_1, column_2 and so on.")
    return decisions


def left_out(count: int, what: str, place: str, advice: str = "") -> Note:
    """A note, so that a release's summary shows it: any of these rows could be a person."""
    where = f"at {place}" if count == 1 else f"from {place}"
    return Note("rows_skipped", f"Skipped {what}, {where}. {advice}".strip())


def footer_note(count: int, unit: str, first: int) -> Note:
    return left_out(count, f"{counted(count, unit)} under the table", f"{unit} {first:,}")


def units_note(place: str) -> Note:
    return left_out(1, "the row of units under the header", place)


def judge_header(rows: list[Row], name: str, unit: str, top: int, settings: Input) -> list[str]:
    """The decisions on a table whose first row is line or row `top`; data there is refused."""
    decisions = header_decisions(unit, top, settings)
    if settings.header is None and looks_like_data(rows):
        cause = f"In {name}, {unit} {top:,} looks like data and not like column names."
        advice = (
            "Under [input], set header = false if it is data (the columns are then column_1, "
            "column_2 and so on), or header = true if it holds the names."
        )
        raise InputError(Doubt(cause, advice, "header"))
    if settings.header is None and not (is_marked_header(rows) or _names_numbers(rows)):
        cause = (
            f"The names are taken from {unit} {top:,}. That is a guess, as the table is all text."
        )
        decisions.append(Doubt(cause, "If it is data, set header = false under [input].", "header"))
    return decisions


def shaped_alike(top: str, below: list[str]) -> bool:
    """Whether a cell is a code or an address of the same pattern as most of those below."""

    def shape(cell: str) -> str:
        if re.fullmatch(r"[^\s@]++@\S+\.\w++", cell):
            return "@"
        return re.sub(r"\d", "0", re.sub(r"[^\W\d]+", "a", cell))

    pattern = shape(top)
    telling = pattern == "@" or "0" in pattern
    return telling and 2 * sum(shape(cell) == pattern for cell in below) > len(below)


def _names_numbers(rows: list[Row]) -> bool:
    """Whether a word stands over a column of numbers or dates, as only a name would."""
    words = values = 0
    for top, below in _columns(rows):
        if below and mostly_values(below):
            if VALUE.fullmatch(top):
                values += 1
            elif not NO_NAME.fullmatch(top) and top not in below:
                words += 1
    return words > 0 and words >= values


def _columns(rows: list[Row]) -> list[tuple[str, list[str]]]:
    body = [row.cells for row in rows[1:] if row.cells != rows[0].cells or len(row.cells) == 1]
    return [
        (top, [cells[index] for cells in body if index < len(cells) and cells[index]])
        for index, top in enumerate(rows[0].cells)
    ]


def mostly_values(cells: list[str]) -> bool:
    return 2 * sum(VALUE.fullmatch(cell) is not None for cell in cells) >= len(cells)
