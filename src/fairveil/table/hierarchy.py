"""Generalization hierarchies, in the file layout of ARX: a value, then ever wider labels."""

from __future__ import annotations

import csv
import io
import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.table.cells import ANYTHING, Cell, parse
from fairveil.table.domain import UNSEEN, Domain
from fairveil.table.kinds import loose, position
from fairveil.table.reading.decoding import to_utf8
from fairveil.table.reading.layout import separators

MAX_DEPTH = 32
MAX_BYTES = 100_000_000
MAX_LINE = 100_000


class Hierarchy:
    """What a label covers comes from the values listed under it, never from its text."""

    def __init__(self, rows: Iterable[Sequence[str]], name: str = "the hierarchy") -> None:
        self.name = name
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
                    "and then the same number of labels, separated by semicolons, with no title."
                )
            # `East` below `east` is a slip, and would split the group that they name.
            path = [
                spellings.setdefault((level, unicodedata.normalize("NFC", label.casefold())), label)
                for level, label in enumerate(path)
            ]
            if seen.setdefault(loose(value), tuple(path)) != tuple(path):
                raise InputError(f"Line {line} of {name} repeats a value under other labels.")
            self.paths[value] = tuple(path)
        if not self.paths:
            raise InputError(f"{name} is empty. It needs one line for each value.")

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Hierarchy:
        path = Path(path)
        name = f"the hierarchy {path.name}"
        try:
            with path.open("rb") as file:
                raw = file.read(MAX_BYTES + 1)
            if len(raw) > MAX_BYTES:
                raise InputError(f"{name} is over {MAX_BYTES:,} bytes, the limit.")
            text = _as_utf8(raw, name)
            lines, separator = _lines(text, name), _separator(text, name)
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
            return cls(rows, name)
        except OSError as error:
            raise InputError(f"Cannot read the hierarchy {path}: {error.strerror}.") from None
        except csv.Error:
            raise InputError(f"{name} is not well-formed delimited text.") from None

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

    def levels(self, domain: Domain, column: str) -> NDArray[np.object_]:
        """Each value's label at each level, as levels × values. The last level is `*`."""
        codes = domain.codes_of(list(self.paths))
        unlisted = domain.missing - len(set(codes[codes != UNSEEN]))
        if unlisted:
            raise InputError(
                f"{unlisted} of the {domain.missing} distinct values of {column!r} are not in "
                f"{self.name}. Add a line for each, or list them under [columns] missing."
            )
        paths = np.array(list(self.paths.values()), dtype=object)
        table = np.full((paths.shape[1] + 1, domain.missing), ANYTHING, dtype=object)
        table[:-1, codes[codes != UNSEEN]] = paths[codes != UNSEEN].T
        return table[:-1] if (table[-2] == ANYTHING).all() else table


def _as_utf8(raw: bytes, name: str) -> bytes:
    try:
        return to_utf8(raw, name, None)[0]
    except InputError:
        # The reader's advice is to set [input], which does not apply to a hierarchy.
        raise InputError(f"{name} is not readable text. Save it as CSV in UTF-8.") from None


def _separator(text: bytes, name: str) -> str:
    """With no header to settle a tie, as in `25;[20, 30[`, the semicolon of ARX comes first."""
    filled = filter(None, (line.rstrip(" ,;|\t\r\n") for line in _lines(text, name)))
    marks = separators("\n".join(islice(filled, 20)))
    return next((mark for mark in ";\t,|" if mark in marks), ";")


def _lines(text: bytes, name: str) -> Iterator[str]:
    file = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    while line := file.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise InputError(f"{name} has a line of over {MAX_LINE:,} characters, the limit.")
        yield line


HierarchyLike = Hierarchy | str | os.PathLike[str] | Sequence[Sequence[str]]


def as_hierarchy(source: HierarchyLike) -> Hierarchy:
    if isinstance(source, Hierarchy):
        return source
    return Hierarchy.read(source) if isinstance(source, str | os.PathLike) else Hierarchy(source)
