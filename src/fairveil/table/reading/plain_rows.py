"""Counts an xlsx sheet's ordinary rows in bulk, as a call for each tag takes ten times the read.

A row is plain if it is well-formed, is spelled as spreadsheet programs spell it, and has no cell
that the survey must place: a formula with no value, or a long whole number.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fairveil.arrays import Indexes
from fairveil.table.reading.text import matches


def _optional(names: str) -> str:
    """Attributes in the schema's order, so that none comes twice."""
    return "".join(rf'(?: {name}="[\w.:$ -]*")?' for name in names.split())


# Any character that XML allows, but for markup.
_TEXT = (
    r"(?:[\t\n\r -%'-;=?-\x{d7ff}\x{e000}-\x{fffd}\x{10000}-\x{10ffff}]|&(?:amp|lt|gt|quot|apos);)"
)
_FORMULA = rf"<f{_optional('t aca ref ca si')}(?: ?/>|>{_TEXT}*</f>)"
_NUMBER = r"-?[0-9]{1,15}(?:[.eE][-+0-9eE]*)?"
_CONTENTS = (
    r'(?: t="[a-zA-Z]+")?(?: ?/>|></c>)',
    rf'(?: t="n")?>(?:{_FORMULA})?<v>{_NUMBER}</v></c>',
    r' t="s"><v>[0-9]{1,9}</v></c>',
    rf' t="(?:str|b|d|e)">(?:{_FORMULA})?<v>{_TEXT}*</v></c>',
    rf' t="inlineStr"><is><t(?: xml:space="preserve")?>{_TEXT}*</t></is></c>',
)
_CELL = rf'<c r="[A-Z]{{1,3}}[0-9]{{1,7}}"(?: s="[0-9]+")?(?:{"|".join(_CONTENTS)})'
_LOOKS = _optional(
    "spans s customFormat ht hidden customHeight outlineLevel collapsed thickTop thickBot "
    "x14ac:dyDescent"
)
_ROWS = rf'(?:[ \t\r\n]*<row r="[0-9]{{1,7}}"{_LOOKS}(?: ?/>|>(?:{_CELL})*</row>))+'


class Tally(NamedTuple):
    """Of the cells that hold a value. Text that a cell spells out is counted in bytes."""

    rows: int
    columns: int
    written: int
    characters: int
    errors: int
    # The row that a next one follows, if it has no number of its own.
    last_row: int


def tally(xml: bytes, shared: Indexes) -> Tally | None:
    """Of whole rows, if they are all plain. `shared` has the shared strings' lengths."""
    if not matches(pa.array([xml], pa.large_binary()).view(pa.large_string()), _ROWS)[0]:
        return None
    # In plain rows every `<` opens a tag, and its first letter tells which.
    data = np.frombuffer(xml, np.uint8)
    tags = np.flatnonzero(data == ord("<"))
    letters = data[1:].take(tags)
    cells = np.flatnonzero(letters == ord("c"))
    last = max(xml.rfind(b'<c r="'), xml.rfind(b'<row r="'))
    last_row = int(xml[last:].split(b'"', 2)[1].lstrip(bytes(range(ord("A"), ord("Z") + 1))))
    values = np.flatnonzero((letters == ord("v")) | (letters == ord("t")))
    cells = cells[np.searchsorted(cells, values) - 1]
    columns, after = _numerals(data, tags[cells] + len('<c r="'), "A", 26, 1)
    rows, _ = _numerals(data, after, "0", 10, 0)
    starts = tags[values] + len("<v>")
    starts[data.take(starts - 1) == ord(" ")] += len(' xml:space="preserve"')
    lengths = tags[values + 1] - starts
    # A cell's type is its last attribute, and only s and e end in those letters.
    kinds = data.take(tags[cells + 1] - len('s">'))
    is_shared = kinds == ord("s")
    lengths[is_shared] = shared[_numerals(data, starts[is_shared], "0", 10, 0)[0]]
    extent = int(rows.max(initial=0)), int(columns.max(initial=0))
    return Tally(*extent, len(values), int(lengths.sum()), int((kinds == ord("e")).sum()), last_row)


def _numerals(
    data: NDArray[np.uint8], starts: Indexes, first: str, base: int, least: int
) -> tuple[NDArray[np.int32], Indexes]:
    """The number at each start, and where it ends. Its `first` digit is worth `least`."""
    numbers, ends = np.zeros(len(starts), np.int32), starts.copy()
    # A byte below the first digit wraps round, to above the last.
    while (inside := (digits := data.take(ends) - np.uint8(ord(first))) < base).any():
        numbers = np.where(inside, numbers * base + (digits + np.uint8(least)), numbers)
        ends += inside
    return numbers, ends
