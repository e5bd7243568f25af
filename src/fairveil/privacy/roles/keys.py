"""Corrects guessed roles by a database's keys, and for a table of events."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from fairveil.plan.base import folded
from fairveil.privacy.roles.name_clues import NameClues
from fairveil.privacy.roles.records import ColumnGuess, Role, TableEntry

# Any few of a person's events must fit k people, so each quasi-identifier costs much detail.
_MOST_OF_EVENTS = 2
_BOOKKEEPING = "created updated modified inserted loaded imported edited changed deleted synced"
_LENGTH = re.compile(r"los|losdays|nights|lengthofstay|stay(length|days)|(time|days)inhospital")
_COSTLY = "An outsider might know it, but each quasi-identifier of events costs much detail."


def with_keys(
    columns: Sequence[ColumnGuess], table: TableEntry, people: Collection[str]
) -> list[ColumnGuess]:
    """A key leads back to the database, so it is an identifier."""
    primary = set(map(folded, table.primary_key))
    foreign = {folded(name): key.table for key in table.foreign_keys for name in key.columns}

    def corrected(column: ColumnGuess) -> ColumnGuess:
        name = folded(column.name)
        # In a key such as (patient, day) or (patient, diagnosis), the second part is the data.
        is_data = len(primary) > 1 and column.role in ("quasi", "sensitive")
        if column.name in people:
            reason = f"It says whose each row is, as a foreign key to {foreign.get(name)!r}."
            return replace(column, reason=reason) if name in foreign else column
        if name in foreign:
            return _as(column, "identifier", f"It is a foreign key to {foreign[name]!r}.")
        if name in primary and not is_data:
            part = "part of " * (len(primary) > 1)
            return _as(column, "identifier", f"It is {part}the table's primary key.")
        return column

    return list(map(corrected, columns))


def as_events(
    columns: Sequence[ColumnGuess], main: Collection[str], rows: int
) -> list[ColumnGuess]:
    """`main` names the quasi-identifiers of the table of people."""
    known = set(map(folded, main))
    found = {column.name: column for column in columns}
    likely = []
    for column in columns:
        if column.role in ("keep", "sensitive") and folded(column.name) in known:
            found[column.name] = _as(column, "quasi", "It is a quasi-identifier of the main table.")
        elif column.role != "identifier" and _is_length(column):
            reason = "Its name suggests how long a stay was, which an outsider could know."
            found[column.name] = _as(column, "quasi", reason)
            likely.append(column)
        elif column.role != "quasi":
            continue
        elif column.type == "date" and NameClues(column.name).mentions(_BOOKKEEPING):
            reason = "It seems to say when the row was written, which hints at the event's date."
            found[column.name] = _as(column, "withhold", reason)
        elif column.missing > rows / 2:
            found[column.name] = _as(column, "withhold", f"It is mostly empty. {_COSTLY}")
        else:
            likely.append(column)
    # When it happened comes first, and a second date would add little to that.
    dates = [column for column in likely if column.type == "date"]
    others = [column for column in likely if column.type != "date"]
    others.sort(key=lambda column: (folded(column.name) in known, bool(column.placeholders)))
    chosen = [*dates[:1], *others][:_MOST_OF_EVENTS]
    found |= {one.name: _as(one, "withhold", _COSTLY) for one in likely if one not in chosen}
    return list(found.values())


def _is_length(column: ColumnGuess) -> bool:
    named = _LENGTH.fullmatch(re.sub("[^a-z]", "", column.name.lower()))
    return bool(named) and column.type == "number" and column.distinct > 1


def _as(column: ColumnGuess, role: Role, reason: str) -> ColumnGuess:
    column = replace(column, role=role, reason=reason, unclear=False)
    if role == "identifier":
        return replace(column, protected=False, categorical=False, survey_weight=False)
    return column
