"""Tells people from the other rows under a header, in delimited text and in sheets."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import product

import numpy as np

from fairveil.arrays import Mask
from fairveil.errors import InputError
from fairveil.formats import counted
from fairveil.plan.input import Input
from fairveil.table.reading.doubts import Doubt
from fairveil.table.reading.layout import (
    NO_NAME,
    VALUE,
    left_out,
    mostly_values,
    shaped_alike,
    units_note,
)
from fairveil.table.reading.numbers import parse_numbers
from fairveil.table.reading.raw import unique_names
from fairveil.table.reading.text import Text

_MOST_NOTES = 50
_MOST_HEADERS = 5
_SAMPLE_ROWS = 200
_NOTE = re.compile(
    r"(?is)(?:(?:foot)?notes?|sources?|n\.?b\.?)(?::.*| .*|)|[*†#]+ ?[a-z]+ .*|©.*"
    r"|(?:generated|exported|printed|created|downloaded|end of)[: ].*|\(?\d+ rows?\b.*"
)
_UNIT = re.compile(
    r"(?i)[(\[][^\W\d].*[)\]]|[%$€£]|°.|[a-zµ]{1,4}/[a-z]{1,3}[2²]?"
    r"|years?|yrs?|months?|days?|hours?|kg|lbs?|[cm]m|mmhg|usd|eur|gbp"
)


class Body:
    """The rows under a header. `place` says where one of them, counted from 0, is in the file."""

    def __init__(
        self, columns: list[Text], name: str, place: Callable[[int], str], decisions: list[str]
    ) -> None:
        self.columns, self.name, self.place, self.decisions = columns, name, place, decisions

    def people(self, empty: Mask, header: list[str] | None, settings: Input, plain: bool) -> Mask:
        """Which rows to keep. A `plain` table is known to have no row of units and no notes."""
        kept = ~empty
        if header and len(header) > 1:
            repeated = rows_equal_to(header, self.columns)
            if repeated.any():
                self._leave_out(np.flatnonzero(repeated), "repeated header")
                kept &= ~repeated
        rows = np.flatnonzero(kept)
        if settings.units_row and len(rows):
            self.decisions.append(units_note(self.place(rows[0])))
            rows = rows[1:]
            more = 0
            while more < _MOST_HEADERS and self._starts_with_header(rows[more:]):
                more += 1
            if more:
                self._leave_out(rows[:more], "more header row")
                rows = rows[more:]
        elif settings.units_row is None and not plain and self._starts_with_units(rows):
            cause = f"In {self.name}, {self.place(rows[0])} looks like units or a second header."
            advice = (
                "Under [input], set units_row = true to skip it, or units_row = false if it "
                "is data."
            )
            raise InputError(Doubt(cause, advice, "units_row"))
        if settings.skip_footer is None:
            advice = "If that is data, set skip_footer = 0 under [input]."
            if not plain and (notes := self._notes(rows)):
                self._leave_out(rows[-notes:], "row", " of notes", advice)
                rows = rows[:-notes]
            if self._ends_in_totals(rows):
                self._leave_out(rows[-1:], "row", " of totals", advice)
                rows = rows[:-1]
        kept[:] = False
        kept[rows] = True
        return kept

    def _leave_out(self, rows: np.ndarray, noun: str, of: str = "", advice: str = "") -> None:
        what = counted(len(rows), noun) + of
        self.decisions.append(left_out(len(rows), what, self.place(rows[0]), advice))

    def _cells(self, row: int) -> list[str]:
        return [text.values[text.codes[row]].as_py() for text in self.columns]

    def _sample(self, column: int, rows: np.ndarray) -> list[str]:
        text = self.columns[column]
        return list(filter(None, text.values.take(text.codes[rows[:_SAMPLE_ROWS]]).to_pylist()))

    def _holds_values(self, column: int, rows: np.ndarray) -> bool:
        cells = self._sample(column, rows)
        return bool(cells) and mostly_values(cells)

    def _recurs(self, column: int, row: int, among: np.ndarray) -> bool:
        codes = self.columns[column].codes
        return bool((codes[among] == codes[row]).any())

    def _starts_with_units(self, rows: np.ndarray) -> bool:
        if len(rows) < 2:
            return False
        if re.fullmatch(r"[-–—=]+", "".join(self._cells(rows[0]))):
            return True
        words, others = [], 0
        for column, cell in enumerate(self._cells(rows[0])):
            if cell and self._holds_values(column, rows[1:]):
                if VALUE.fullmatch(cell):
                    return False
                named = _UNIT.fullmatch(cell) or not NO_NAME.fullmatch(cell)
                if named and not self._recurs(column, rows[0], rows[1:]):
                    words.append(cell)
            else:
                others += bool(cell)
        alone = bool(words) and not others and len(self.columns) > 1
        return alone or len(set(words)) > 1 or any(map(_UNIT.fullmatch, words))

    def _starts_with_header(self, rows: np.ndarray) -> bool:
        """As a survey's export has more of: a row that shares nothing with the people below."""
        return self._starts_with_units(rows) and not any(
            self._recurs(column, rows[0], rows[1:])
            for column, cell in enumerate(self._cells(rows[0]))
            if cell
        )

    def _notes(self, rows: np.ndarray) -> int:
        """How many of the last rows are notes. Those that may be either are refused."""
        if len(rows) < 2 or len(self.columns) < 2:
            return 0
        # The rows looked at for a pattern: the first ones, and the last ones with any notes.
        seen = rows if len(rows) < 2000 else np.r_[rows[:1000], rows[-1000:]]
        filled = np.sum([text.filled[text.codes[seen]] for text in self.columns], axis=0)
        sparse = 2 * filled <= filled.max()
        count = int(sparse[::-1].argmin())
        if not 0 < count <= _MOST_NOTES or not filled.any():
            return 0
        table, tail = rows[:-count], rows[-count:]
        # Empty rows set notes apart only in a table that has none elsewhere.
        gaps = np.diff(rows)[-count:] > 1
        gaps &= 2 * (np.diff(table) > 1).sum() < len(table) - 1
        marked, prose, like_data = (np.zeros(count, dtype=bool) for _ in range(3))
        for index, row in enumerate(tail):
            cells = [(column, cell) for column, cell in enumerate(self._cells(row)) if cell]
            like_data[index] = not cells
            for column, cell in cells:
                values = self._holds_values(column, table)
                alike = (values and VALUE.fullmatch(cell)) or shaped_alike(
                    cell, self._sample(column, table)
                )
                if alike or self._recurs(column, row, table):
                    like_data[index] = True
                elif _NOTE.fullmatch(cell):
                    marked[index] = True
                elif values and not NO_NAME.fullmatch(cell) and re.search(r"[^\W\d]{3}", cell):
                    prose[index] = True
        people_are_sparse = bool(sparse[:-count].any())
        if (gaps | marked).any():
            first = int((gaps | marked).argmax())
            sure = not like_data[first:].any() and (marked.any() or not people_are_sparse)
        else:
            first = count - int(np.r_[like_data[::-1], True].argmax())
            if first == count or people_are_sparse:
                return 0
            sure = bool(prose[first:].any())
        if not sure:
            cause = (
                f"In {self.name}, the rows from {self.place(tail[first])} on are mostly empty, "
                "and could be data or notes."
            )
            advice = (
                "Under [input], set skip_footer to the number of lines to skip at the end, or "
                "skip_footer = 0 to keep them."
            )
            raise InputError(Doubt(cause, advice, "skip_footer"))
        return count - first

    def _ends_in_totals(self, rows: np.ndarray) -> bool:
        """Whether the last row says that it holds totals, and has the sum of a column."""
        if len(rows) < 3:
            return False
        label = next(filter(None, self._cells(rows[-1])), "")
        if not re.fullmatch(r"(?i)(grand )?(totals?|sum):?", label):
            return False
        for text, decimal in product(self.columns, ".,"):
            numbers = parse_numbers(text.values, decimal)[text.codes[rows]]
            if numbers[-1] and np.isclose(np.nansum(numbers[:-1]), numbers[-1]):
                return True
        return False


def column_names(
    headers: list[str], columns: list[Text], decisions: list[str], keep_empty: bool
) -> list[str]:
    """Each column's name, or nothing for one that has neither a name nor a value."""
    kept = [
        bool(keep_empty or name or text.filled.any())
        for name, text in zip(headers, columns, strict=True)
    ]
    if not all(kept):
        decisions.append(f"Skipped {counted(kept.count(False), 'empty column')} with no name.")
    names = iter(
        unique_names([h for h, keep in zip(headers, kept, strict=True) if keep], decisions)
    )
    return [next(names) if keep else "" for keep in kept]


def rows_equal_to(cells: list[str], columns: list[Text]) -> Mask:
    equal = np.ones(len(columns[0].codes), dtype=bool)
    for cell, text in zip(cells, columns, strict=True):
        equal &= text.equal_to(cell)[text.codes]
        if not equal.any():
            break
    return equal
