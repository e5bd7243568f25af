"""Gathers a database's rows, a chunk at a time, into columns spelled as an export spells them."""

from __future__ import annotations

import datetime as dt
import hashlib
import json
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, Literal

import pyarrow as pa

from fairveil.findings import Note
from fairveil.table.kinds import spell
from fairveil.table.reading.limits import check_width
from fairveil.table.reading.raw import Raw, unique_names
from fairveil.table.reading.text import Text
from fairveil.table.reading.unused import DATABASE

Form = Literal["text", "number", "boolean", "zoned", "binary data", "JSON", "arrays", "records"]

_OPAQUE: tuple[Form, ...] = ("binary data", "JSON", "arrays", "records")
# An opaque cell is never released, so a longer one is kept as its hash.
_LONGEST_OPAQUE = 10_000
_BOOLEANS = {"t": "True", "f": "False", None: None}


class Column:
    """With a `form`, the server has spelled each cell. Without, each has a type of its own.

    Numbers may then stand among text, so they are spelled with the `decimal` mark of that text.
    """

    def __init__(self, name: str, form: Form | None = None, decimal: str = ".") -> None:
        self.name, self._form, self.decimal = name, form, decimal
        self.forms: set[Form] = {form} if form else set()
        self._chunks: list[pa.DictionaryArray] = []

    def add(self, cells: Sequence[Any]) -> None:
        if self._form is None:
            cells = self._spelled(cells)
        elif self._form == "boolean":
            cells = [_BOOLEANS[cell] for cell in cells]
        elif self._form in _OPAQUE:
            cells = [cell and _shortened(cell) for cell in cells]
        self._chunks.append(pa.array(cells, pa.large_string()).fill_null("").dictionary_encode())

    def _spelled(self, cells: Sequence[Any]) -> Sequence[str | None]:
        types = set(map(type, cells)) - {type(None)}
        if types == {str}:
            self.forms.add("text")
            return cells
        if types == {int}:
            self.forms.add("number")
            return [None if cell is None else str(cell) for cell in cells]
        return [None if cell is None else self._spell(cell) for cell in cells]

    def _spell(self, cell: Any) -> str:
        form: Form = "text"
        if isinstance(cell, int | float | Decimal) and not isinstance(cell, bool):
            number = format(cell, "f") if isinstance(cell, Decimal) else spell(cell)
            form, cell = "number", number.replace(".", self.decimal)
        elif isinstance(cell, dt.datetime) and cell.tzinfo:
            form, cell = "zoned", cell.astimezone(dt.UTC)
        elif isinstance(cell, bytes | bytearray | memoryview):
            form, cell = "binary data", _shortened("\\x" + cell.hex())
        elif isinstance(cell, dict | list | tuple):
            form = "JSON" if isinstance(cell, dict) else "arrays"
            cell = _shortened(json.dumps(cell, default=str))
        self.forms.add(form)
        return spell(cell)

    def text(self) -> Text:
        if not self._chunks:
            return Text.encode(pa.array([], pa.large_string()))
        whole = pa.chunked_array(self._chunks).unify_dictionaries().combine_chunks()
        return Text(whole.dictionary, whole.indices.to_numpy()).stripped()


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _LONGEST_OPAQUE else hashlib.sha256(cell.encode()).hexdigest()


def gathered(columns: list[Column], chunks: Iterable[Sequence[Sequence[Any]]]) -> Raw:
    check_width(len(columns))
    for rows in chunks:
        for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
            column.add(cells)
    raw = Raw({}, [], format=DATABASE)
    names = unique_names([column.name for column in columns], raw.decisions)
    for name, column in zip(names, columns, strict=True):
        raw.columns[name] = column.text()
        if "number" in column.forms and column.decimal == ".":
            raw.pointed.add(name)
            if column.forms == {"number"}:
                raw.numeric.add(name)
        if "zoned" in column.forms:
            said = f"Column {name!r} is read in UTC. For local times, convert it in a query."
            raw.decisions.append(Note("changed", said, [name]))
        if opaque := [form for form in _OPAQUE if form in column.forms]:
            raw.opaque[name] = (
                f"Column {name!r} holds {opaque[0]}, which fairveil can only withhold. Leave it "
                "out of the plan, or take plain values from it with [input] query."
            )
    return raw


def fingerprint(raw: Raw) -> str:
    """The SHA-256 of the names and cells, as a database has no bytes that are the table's."""
    digest = hashlib.sha256()
    for name, column in raw.columns.items():
        text = Text.of(column)
        digest.update(json.dumps([name, len(text.codes), text.values.to_pylist()]).encode())
        digest.update(text.codes.astype("<i4").tobytes())
    return digest.hexdigest()
