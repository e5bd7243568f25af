"""What every format hands over for typing."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import pandas as pd

from fairveil.errors import InputError
from fairveil.table.kinds import caseless
from fairveil.table.reading.text import Text
from fairveil.table.reading.unused import TYPED


@dataclass(frozen=True)
class Raw:
    """A column is stripped `Text`, or a Series where the source knew it for numbers or dates."""

    columns: dict[str, Text | pd.Series]
    decisions: list[str]
    # Where a data row, counted from 0, is found in the source.
    place: Callable[[int], str] = lambda row: f"row {row + 1:,}"
    # Columns that the source declares to be categories.
    categories: set[str] = field(default_factory=set)
    # Those of them that it declares to be ordered, with their values in that order.
    orders: dict[str, list[str]] = field(default_factory=dict)
    # Columns in which `1.234` has a decimal point, unless something says otherwise.
    pointed: set[str] = field(default_factory=set)
    # Columns that the source's own types say are numbers, whatever they hold.
    numeric: set[str] = field(default_factory=set)
    # Columns that can only be withheld, such as binary data, and what to say if one is used.
    opaque: dict[str, str] = field(default_factory=dict)
    format: str = TYPED
    # The decimal mark that is usual in a file of this form.
    decimal: str = "."


def damaged(name: str, kind: str) -> InputError:
    return InputError(
        f"{name} cannot be read as {kind}: it is damaged, has a password, or is of another "
        "format. Save it again, with no password."
    )


def unique_names(headers: Sequence[str], decisions: list[str]) -> list[str]:
    """A name for each column: `column_3` where it has none, `age.1` for the second `age`."""
    headers = [header.strip() for header in headers]
    given = set(headers)
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for number, header in enumerate(headers, start=1):
        name = stem = header or f"column_{number}"
        while name in names or (name != header and name in given):
            repeats[stem] = repeats.get(stem, 0) + 1
            name = f"{stem}.{repeats[stem]}"
        if name != header and any(given):
            fault = "repeats a name" if header else "has no name"
            decisions.append(f"Column {number} {fault}, and is called {name!r}.")
        names[name] = None
    return list(names)


def headers_for(name: str, headers: Collection[str]) -> list[str]:
    """The headers that a name may mean: the same one, or those that differ in case alone."""
    name = name.strip()
    if name in headers:
        return [name]
    folded = caseless(name)
    return [header for header in headers if caseless(header) == folded]
