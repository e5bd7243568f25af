"""Reads one sheet of an xlsx, xls or ods workbook."""

from __future__ import annotations

import io
import zlib
from collections import defaultdict
from collections.abc import Collection
from decimal import Decimal
from itertools import chain, compress, count, islice
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairveil.arrays import Mask
from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.formats import counted
from fairveil.plan.input import Input
from fairveil.table.kinds import spell
from fairveil.table.reading import layout, limits, planned
from fairveil.table.reading.body import Body, column_names, rows_equal_to
from fairveil.table.reading.doubts import Doubt
from fairveil.table.reading.numbers import EXACT_BELOW, are_codes
from fairveil.table.reading.raw import Raw, damaged
from fairveil.table.reading.survey import Survey, survey_workbook
from fairveil.table.reading.text import Text, matches, strings

_SAMPLE_ROWS = 200
_AS_CSV = "Save the sheet as CSV"
_XLS_BYTES_PER_CELL = 6
_BROKEN = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ExpatError, ParseError)


def read_workbook(
    data: bytes, name: str, settings: Input, names: Collection[str] | None = None
) -> Raw:
    from python_calamine import CalamineError

    try:
        sheet, survey = _open(data, name, settings.sheet)
        cells, unread = _cells(sheet)
    except InputError:
        raise
    except BaseException as error:
        broken = isinstance(error, (*_BROKEN, CalamineError, LookupError, ValueError))
        if not broken and not _is_panic(error):
            raise
        raise damaged(name, "a workbook") from None
    where = f"sheet {sheet.name!r} of {name}"
    decisions = [f"The table is on sheet {sheet.name!r}."]
    if unread:
        fault = (
            f"In {where}, row {min(unread):,} has a date or a duration that is out of all range."
        )
        if names is None:
            raise InputError(f"{fault} Mend or clear that cell.")
        decisions.append(
            Note("rows_skipped", f"{fault} Left out {counted(len(unread), 'such row')}.")
        )
    if survey is None:
        decisions.append("Any cell that shows an error, such as #N/A, is read as missing.")
    else:
        if survey.unworked_row:
            fault = (
                f"In {where}, a formula on row {survey.unworked_row:,} has no saved value. Open "
                "the workbook in a spreadsheet program and save it again."
            )
            if names is None:
                raise InputError(fault)
            decisions.append(Note("cells_unread", f"{fault} Such cells were read as missing."))
        if survey.errors:
            decisions.append(f"Read {counted(survey.errors, 'error cell')} as missing.")
        for (row, column), digits in survey.long_numbers.items():
            if row not in unread:
                cells[row - 1][column - 1] = digits
    if merged := sheet.merged_cell_ranges:
        decisions.append(
            f"The sheet has {counted(len(merged), 'merged range')}, with the value in the first "
            "cell alone."
        )
    return _table(cells, where, settings, decisions, names)


def _is_panic(error: BaseException) -> bool:
    """A panic in calamine is no Exception, and its class cannot be imported."""
    return type(error).__name__ == "PanicException"


def _cells(sheet: Any) -> tuple[list[list[Any]], set[int]]:
    """Every row from A1 on, and the numbers of those that calamine fails on, which are empty."""
    cells, unread = [], set()
    if sheet.end:
        rows, margin = sheet.iter_rows(), [""] * sheet.start[1]
        for number in range(1, sheet.end[0] + 2):
            try:
                cells.append(margin + next(rows))
            except BaseException as error:
                if not isinstance(error, OverflowError) and not _is_panic(error):
                    raise
                cells.append([""] * (sheet.end[1] + 1))
                unread.add(number)
    return cells, unread


def _open(data: bytes, name: str, wanted: str | None) -> tuple[Any, Survey | None]:
    from python_calamine import CalamineWorkbook

    if not data.startswith(b"PK"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        filled = [title for title in book.sheet_names if book.get_sheet_by_name(title).height]
        sheet = book.get_sheet_by_name(_chosen(filled, name, wanted))
        rows, columns = (last + 1 for last in sheet.end or (0, 0))
        limits.check_area(sheet.name, rows, columns, len(data) // _XLS_BYTES_PER_CELL)
        return sheet, None
    archive = ZipFile(io.BytesIO(data))
    limits.check_unpacked(name, sum(p.file_size for p in archive.infolist()), len(data), _AS_CSV)
    title, surveys = survey_workbook(archive, lambda titles: _chosen(titles, name, wanted))
    for loaded, survey in surveys.items():
        limits.check_area(loaded, survey.rows, survey.columns, survey.written)
        limits.check_unpacked(name, survey.characters, len(data), _AS_CSV)
    return CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_name(title), surveys[title]


def _chosen(titles: list[str], name: str, wanted: str | None) -> str:
    if not titles:
        raise InputError(f"{name} is empty.")
    if wanted in titles:
        return wanted
    fitting = [t for t in titles if not wanted or t.strip().casefold() == wanted.strip().casefold()]
    if len(fitting) == 1:
        return fitting[0]
    fault = f"has nothing on a sheet called {wanted!r}" if wanted else "has several sheets"
    advice = f"With --sheet, or sheet under [input], name one of: {', '.join(map(repr, titles))}."
    raise InputError(Doubt(f"{name} {fault}.", advice, "sheet", choices=titles))


def _table(
    cells: list[list[Any]],
    where: str,
    settings: Input,
    decisions: list[str],
    names: Collection[str] | None,
) -> Raw:
    if names is None:
        headers, start, end = _by_rows(cells, where, settings, decisions)
        body = cells[start:end]
    else:
        headers, start, end = _by_names(cells, where, settings, decisions, names)
        body = [_fitted(row, len(headers), settings.decimal) for row in cells[start:end]]
    distinct, codes = _numbered(body)
    grid, spelled = codes.reshape(-1, len(headers)).T, strings(map(_spelled, distinct))
    numeric = np.array([type(cell) in (int, float) for cell in distinct], dtype=bool)
    columns = [
        Text(spelled.take(used), rows.astype(np.int32)).respelled()
        for rows, used in map(pd.factorize, grid)
    ]
    empty = rows_equal_to([""] * len(columns), columns)
    if empty.any():
        decisions.append(f"Skipped {counted(int(empty.sum()), 'empty row')}.")

    def place(row: int) -> str:
        return f"row {start + row + 1:,}"

    if names is None:
        kept = Body(columns, where, place, decisions).people(
            empty, headers if settings.header is None else None, settings, plain=False
        )
    else:
        kept, columns = ~empty, planned.within_limit(columns, decisions)
    columns = [text.rows(kept) for text in columns]
    raw = Raw({}, decisions, lambda row: place(int(np.flatnonzero(kept)[row])))
    called = column_names(headers, columns, decisions, keep_empty=names is not None)
    for name, text, column in zip(called, columns, grid, strict=True):
        if names is not None:
            raw.columns[name] = text
            raw.pointed.add(name)
        elif name:
            _add(raw, name, text, numeric[column[kept]], settings.decimal)
    return raw


def _numbered(rows: list[list[Any]]) -> tuple[list[Any], NDArray[np.int32]]:
    """The distinct cells, so that each is spelled once, and every cell's place among them."""
    places: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(places.__getitem__, chain.from_iterable(rows)), np.int32)
    # To a dict True is 1.0, and False is 0.0 and -0.0. Their reprs tell them apart.
    doubtful = np.isin(codes, [places[number] for number in (0, 1) if number in places])
    cells = list(compress(chain.from_iterable(rows), doubtful.tobytes()))
    keys = list(map(repr, cells))
    apart = dict(zip(keys, cells, strict=True))
    further = dict(zip(apart, count(len(places))))
    codes[doubtful] = np.fromiter(map(further.__getitem__, keys), np.int32)
    return [*places, *apart.values()], codes


def _by_rows(
    cells: list[list[Any]], where: str, settings: Input, decisions: list[str]
) -> tuple[list[str], int, int]:
    """The header, and where the rows under it start and end, as the rows show them."""
    top, end = settings.skip_lines or 0, len(cells)
    while end > top and _blank(cells[end - 1]):
        end -= 1
    end -= settings.skip_footer or 0
    while top < end and _blank(cells[top]):
        top += 1
    if top >= end:
        raise InputError(f"Nothing is left to read in {where}. Check skip_lines and skip_footer.")
    rows = [
        layout.Row(row, row + 1, [b""] * len(cells[row]), list(map(_spelled, cells[row])))
        for row in range(top, min(end, top + _SAMPLE_ROWS))
    ]
    if settings.skip_lines is None and settings.header is not False:
        rows = rows[layout.title_rows(rows) :]
    decisions += layout.judge_header(rows, where, "row", rows[0].start + 1, settings)
    if settings.skip_footer:
        decisions.append(layout.footer_note(settings.skip_footer, "row", end + 1))
    if settings.header is False:
        return [""] * len(rows[0].cells), rows[0].start, end
    return rows[0].cells, rows[0].end, end


def _by_names(
    cells: list[list[Any]],
    where: str,
    settings: Input,
    decisions: list[str],
    names: Collection[str],
) -> tuple[list[str], int, int]:
    """The same, as the plan and the header row show them."""
    top = start = settings.skip_lines or 0
    headers: list[str] = []
    if settings.header is not False:
        filled = (
            (row, list(map(_spelled, cells[row])))
            for row in range(top, len(cells))
            if not _blank(cells[row])
        )
        tried = planned.TOP_LINES if settings.skip_lines is None else 1
        # A long row widens the whole sheet, so the header's own width says nothing.
        padded = ((row, _fitted(h, planned.least_width(h, names))) for row, h in filled)
        found = planned.header_among(islice(padded, tried), names)
        if found is None:
            raise InputError(f"Nothing is left to read in {where}. Check skip_lines.")
        top, headers = found
        start = top + 1
    headers = headers or _fitted([], planned.least_width([], names))
    decisions += layout.header_decisions("row", top + 1, settings)
    start, end = planned.between(
        start, len(cells), lambda row: _blank(cells[row]), "row", settings, decisions
    )
    return headers, start, end


def _fitted(row: list[Any], width: int, decimal: str | None = None) -> list[Any]:
    """The row at this width, with its numbers spelled in the plan's decimal mark."""
    limits.check_width(width)
    if decimal == ",":
        row = [_spelled(cell).replace(".", ",") if type(cell) is float else cell for cell in row]
    return row[:width] + [""] * (width - len(row))


def _blank(row: list[Any]) -> bool:
    return not any(map(_spelled, row))


def _add(raw: Raw, name: str, text: Text, numeric: Mask, decimal: str | None) -> None:
    """Add a column so that no decimal mark, set or proven, changes a cell that holds a number."""
    typed = np.bincount(text.codes[numeric], minlength=len(text.values)) > 0
    written = text.filled & ~typed
    if typed.any() and not written.any() and not are_codes(text.values):
        numbers = pc.if_else(typed, text.values, None).cast(pa.float64())
        raw.columns[name] = pd.Series(numbers.to_numpy(zero_copy_only=False)[text.codes])
        return
    fractions = typed & matches(text.values, r".*\..*")
    if fractions.any():
        respelled = text.values
        if decimal == ",":
            respelled = pc.replace_substring(text.values, ".", ",")
        elif (written & matches(text.values, r"[^a-zA-Z]*,[0-9][^a-zA-Z]*")).any():
            # With a fourth decimal, 1.234 cannot pass for a thousand and more.
            respelled = pc.replace_substring_regex(text.values, r"(\.[0-9]{3})$", r"\10")
        text = text.respelled(pc.if_else(fractions, respelled, text.values))
        raw.pointed.add(name)
    raw.columns[name] = text


def _spelled(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float):
        if abs(cell) >= EXACT_BELOW:
            return format(Decimal(repr(cell)), ".0f")
        return repr(cell).removesuffix(".0")
    return spell(cell)
