"""Generalization hierarchies, in the file layout of ARX: a value, then ever wider labels."""

from __future__ import annotations

import csv
import io
import os
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.formats import counted
from fairveil.table.cells import ANYTHING, Cell, parse
from fairveil.table.domain import UNSEEN, Domain
from fairveil.table.kinds import caseless, kind_of, loose, position, spell
from fairveil.table.label_text import untrue_of
from fairveil.table.reading.formulas import guarded, unguarded
from fairveil.table.reading.numbers import parse_numbers
from fairveil.table.reading.ragged import read_rows
from fairveil.table.reading.text import strings

MAX_DEPTH = 32
MAX_BYTES = 100_000_000


class Hierarchy:
    """What a label covers comes from the values listed under it, never from its text."""

    def __init__(
        self, rows: Iterable[Sequence[str]], name: str = "the hierarchy", notes: Iterable[Note] = ()
    ) -> None:
        self.name = name
        self._lines: dict[str, int] = {}
        # The first line of each label at each level, as it is written.
        written: dict[tuple[int, str], int] = {}
        self.paths: dict[str, tuple[str, ...]] = {}
        seen: dict[str, tuple[str, ...]] = {}
        spellings: dict[tuple[int, str], str] = {}
        depth = None
        for line, row in enumerate(rows, start=1):
            fields = [str(field).strip() for field in row]
            while fields and not fields[-1]:
                fields.pop()
            # A missing value sits directly under `*`, whatever a row says of it.
            if not fields or not fields[0]:
                continue
            value, *path = fields
            depth = len(path) if depth is None else depth
            if depth > MAX_DEPTH:
                raise InputError(f"{name} has {depth} levels; the limit is {MAX_DEPTH}.")
            if not path or len(path) != depth or not all(path):
                raise InputError(
                    f"Line {line} of {name} has an empty or absent level. Each line needs a value "
                    "and then the same number of labels, separated by semicolons or commas."
                )
            for key in enumerate(path):
                written.setdefault(key, line)
            # `East` below `east` is a slip, and would split the group that they name.
            path = [
                spellings.setdefault((level, caseless(label)), label)
                for level, label in enumerate(path)
            ]
            if seen.setdefault(loose(value), tuple(path)) != tuple(path):
                raise InputError(f"Line {line} of {name} repeats a value under other labels.")
            self.paths[value], self._lines[value] = tuple(path), line
        if not self.paths:
            raise InputError(f"{name} is empty. It needs one line for each value.")
        self.notes = (*notes, *_near_labels(written, name))

    @classmethod
    def read(cls, path: str | os.PathLike[str], like: pd.Series | None = None) -> Hierarchy:
        """Where `like`, its column, holds numbers, values may be written `1,5` or `1,500`."""
        path = Path(path)
        name = f"the hierarchy {path.name}"
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(f"Cannot read the hierarchy {path}: {error.strerror}.") from None
        if len(data) > MAX_BYTES:
            raise InputError(f"{name} is over {MAX_BYTES:,} bytes, the limit.")
        rows, notes = read_rows(data, name)
        rows = _each_cell(unguarded, rows)
        if like is not None and kind_of(like) == "number":
            _respell_numbers([row for row in rows if row], Domain(like))
        return cls(rows, name, notes)

    def to_csv(self) -> bytes:
        """The file that `read` takes."""
        rows = _each_cell(guarded, [[value, *path] for value, path in self.paths.items()])
        # Bare, a first value's own byte order mark would be taken off with the file's.
        dialect = csv.excel()
        dialect.quoting = csv.QUOTE_ALL if rows[0][0][0] == "\ufeff" else csv.QUOTE_MINIMAL
        csv.writer(text := io.StringIO(), dialect, delimiter=";").writerows(rows)
        return text.getvalue().encode("utf-8-sig")

    @cached_property
    def members(self) -> dict[str, tuple[str, ...]]:
        """The values under each label, at any level."""
        under: dict[str, list[str]] = {}
        for value, path in self.paths.items():
            for label in dict.fromkeys(path):
                under.setdefault(label, []).append(value)
        return {label: tuple(values) for label, values in under.items() if label != ANYTHING}

    @cached_property
    def labels(self) -> dict[str, tuple[str, ...]]:
        """The labels that are safe to publish: no reader can take one for a value or notation."""
        values = {loose(value) for value in self.paths}
        # The first line may be a header.
        listed = list(self.paths)
        numeric = all(position(value) is not None for value in listed[1:] or listed)
        return {
            label: members
            for label, members in self.members.items()
            if loose(label) not in values
            and parse(label) == Cell(values=(label,))
            and not (numeric and position(label) is not None)
        }

    def untrue_labels(self) -> dict[str, tuple[str, ...]]:
        """Labels that read as a range or a bound, each with the members that lie outside it."""
        return untrue_of(self.labels)

    def check_covers(self, column: pd.Series) -> None:
        """Refuses a whole column of the table that has a value with no line."""
        self._codes(Domain(column), str(column.name), column)

    def levels(self, domain: Domain, column: str) -> NDArray[np.object_]:
        """Each value's label at each level, as levels × values. The last level is `*`."""
        codes = self._codes(domain, column)
        paths = np.array(list(self.paths.values()), dtype=object)
        table = np.full((paths.shape[1] + 1, domain.missing), ANYTHING, dtype=object)
        table[:-1, codes[codes != UNSEEN]] = paths[codes != UNSEEN].T
        return table[:-1] if (table[-2] == ANYTHING).all() else table

    def _codes(self, domain: Domain, name: str, rows: pd.Series | None = None) -> NDArray[np.int32]:
        codes = domain.codes_of(list(self.paths))
        unlisted = np.setdiff1d(np.arange(domain.missing), codes)
        if not len(unlisted):
            return codes
        first = ""
        if rows is not None:
            row = int(np.isin(domain.codes(rows), unlisted).argmax())
            first = f" The first is in data row {row + 1:,}"
            near = _plain(spell(rows.iloc[row]))
            line = next((n for value, n in self._lines.items() if _plain(value) == near), None)
            first += f", and line {line:,} of the hierarchy nearly matches it." if line else "."
        raise InputError(
            f"{len(unlisted)} of the {domain.missing} distinct values of {name!r} are not in "
            f"{self.name}.{first} Add a line for each, or list them under [columns] missing."
        )


def _each_cell(change: Callable[[pa.Array], pa.Array], rows: list[list[str]]) -> list[list[str]]:
    cells = iter(change(strings([cell for row in rows for cell in row])).to_pylist())
    return [[next(cells) for _ in row] for row in rows]


def _respell_numbers(rows: list[list[str]], domain: Domain) -> None:
    """Under the decimal mark that finds the most values of the column, if that is more."""
    written = [row[0] for row in rows]
    readings = [written]
    for decimal in ".,":
        numbers = parse_numbers(strings(written), decimal)
        readings.append([spell(one) or text for one, text in zip(numbers, written, strict=True)])
    best = max(readings, key=lambda values: len(set(domain.codes_of(values)) - {UNSEEN}))
    for row, value in zip(rows, best, strict=True):
        row[0] = value


def _plain(text: str) -> str:
    """Without case, spaces or accents, and with one kind of dash."""
    text = "".join(unicodedata.normalize("NFKD", text.casefold()).split())
    if text.isascii():
        return text
    kinds = ((char, unicodedata.category(char)) for char in text)
    return "".join("-" if kind == "Pd" else char for char, kind in kinds if kind != "Mn")


def _near_labels(written: dict[tuple[int, str], int], name: str) -> list[Note]:
    firsts: dict[tuple[int, str], tuple[str, int]] = {}
    pairs: dict[bool, list[tuple[int, int]]] = {True: [], False: []}
    for (level, label), line in written.items():
        first, first_line = firsts.setdefault((level, _plain(label)), (label, line))
        if first != label:
            pairs[caseless(first) == caseless(label)].append((first_line, line))
    outcomes = {
        True: "in case or Unicode form alone. Each takes the first spelling.",
        False: "in spacing, accents or dashes alone. They stay apart: if that is a slip, mend it.",
    }
    return [
        Note(
            "hierarchy_labels",
            f"In {name}, {counted(len(lines), 'pair')} of labels, first on lines {lines[0][0]:,} "
            f"and {lines[0][1]:,}, {'differs' if len(lines) == 1 else 'differ'} {outcomes[merged]}",
        )
        for merged, lines in pairs.items()
        if lines
    ]


HierarchyLike = Hierarchy | str | os.PathLike[str] | Sequence[Sequence[str]]


def as_hierarchy(source: HierarchyLike) -> Hierarchy:
    if isinstance(source, Hierarchy):
        return source
    return Hierarchy.read(source) if isinstance(source, str | os.PathLike) else Hierarchy(source)
