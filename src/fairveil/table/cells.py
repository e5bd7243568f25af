"""The notation of released cells: `39`, `[30..39]`, `{a|b}`, a hierarchy's label, `*`, empty."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairveil.compat import TEXT
from fairveil.table.kinds import ISO_DATE, NUMBER, distinct, kind_of, position

ANYTHING = "*"
WEIGHT = "weight"
CLASS = "class"

# What each hierarchy label of one column covers.
Labels = Mapping[str, Sequence[str]]

_END = f"{ISO_DATE}|{NUMBER}"
_RANGE = re.compile(rf"\[({_END})\.\.({_END})\](\?)?")
_SET = re.compile(r"\{((?:[^\\}]|\\.)++)\}(\?)?", re.DOTALL)
_MEMBER = re.compile(r"(?:[^\\|]|\\.)++", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Cell:
    """The values that a cell allows: listed ones, a range, anything, and perhaps missing."""

    values: tuple[str, ...] = ()
    span: tuple[float, float] | None = None
    missing: bool = False
    anything: bool = False

    @property
    def exact(self) -> bool:
        return not self.anything and self.span is None and len(self.values) + self.missing == 1

    def bounds(self) -> tuple[float, float] | None:
        """The lowest and highest value, where all that the cell lists are numbers or dates."""
        if self.span or not self.values:
            return self.span
        places = [place for value in self.values if (place := position(value)) is not None]
        return (min(places), max(places)) if len(places) == len(self.values) else None


def parse(text: str, labels: Labels | None = None) -> Cell:
    """Read one cell. Text that is not well-formed notation is a plain value."""
    if not text:
        return Cell(missing=True)
    if text == ANYTHING:
        return Cell(missing=True, anything=True)
    if labels and text in labels:
        return Cell(values=tuple(filter(None, labels[text])), missing="" in labels[text])
    if text[0] == "[" and (found := _RANGE.fullmatch(text)):
        low, high = position(found[1]), position(found[2])
        if low is not None and high is not None and -np.inf < low <= high < np.inf:
            return Cell(span=(low, high), missing=bool(found[3]))
    if text[0] == "{" and (found := _SET.fullmatch(text)):
        members = _MEMBER.findall(found[1])
        if "\\" in text:
            members = [re.sub(r"(?s)\\(.)", r"\1", member) for member in members]
        if values := tuple(dict.fromkeys(members)):
            return Cell(values=values, missing=bool(found[2]))
    return Cell(values=(text,))


def write_value(value: str) -> str:
    """A plain value, as a set of one where it would otherwise read as notation."""
    reads_as_notation = value[:1] in ("*", "[", "{") and parse(value) != Cell(values=(value,))
    return _braces([value]) if reads_as_notation else value


def write_set(values: Sequence[str], missing: bool = False) -> str:
    # Among a label's values, the empty one stands for missing.
    values, missing = list(filter(None, values)), missing or "" in values
    if not values:
        return ""
    if len(values) == 1 and not missing:
        return write_value(values[0])
    return _braces(values) + "?" * missing


def write_range(low: str, high: str, missing: bool = False) -> str:
    return low if low == high and not missing else f"[{low}..{high}]" + "?" * missing


def _braces(values: Iterable[str]) -> str:
    escaped = (v.replace("\\", "\\\\").replace("|", "\\|").replace("}", "\\}") for v in values)
    return "{" + "|".join(escaped) + "}"


def cell_column(codes: np.ndarray, cells: Sequence[str], like: pd.Series) -> pd.Series:
    """The column whose row i reads `cells[codes[i]]`, with the index and name of `like`."""
    # Sorted categories, so that their order says nothing of the order of rows.
    merged, categories = pd.factorize(np.array([c or None for c in cells], object), sort=True)
    values = pd.Categorical.from_codes(merged[codes], pd.Index(categories, dtype=TEXT))
    return pd.Series(values, index=like.index, name=like.name)


def as_cells(column: pd.Series) -> pd.Series:
    """A column of plain values, with those that would read as notation made sets of one."""
    if kind_of(column) != "category":
        return column
    codes, values = distinct(column)
    return cell_column(codes, [write_value(value) for value in values], column)
