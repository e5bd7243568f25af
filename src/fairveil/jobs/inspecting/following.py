"""Follows the foreign keys that point at a database's table of people."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from fairveil.formats import listed
from fairveil.jobs.inspecting.examining import Examined, examine
from fairveil.pipeline.related import SHARED_INPUT
from fairveil.plan.base import folded
from fairveil.plan.input import Input
from fairveil.plan.tables import name_conflicts
from fairveil.privacy.roles.keys import as_events, with_keys
from fairveil.privacy.roles.people import names_people
from fairveil.privacy.roles.records import ColumnGuess, RelatedGuess, TableEntry
from fairveil.report.starter_plan import K
from fairveil.table.reading import TableLike
from fairveil.table.reading.raw import headers_for

_LONGEST_NAME = 56


@dataclass(frozen=True)
class Family:
    """A main table, and what hangs on it. The `related` tables join on its column `person`."""

    main: Examined
    columns: list[ColumnGuess]
    person: str | None
    related: list[RelatedGuess] = field(default_factory=list)
    not_followed: dict[str, str] = field(default_factory=dict)


def follow(database: TableLike, settings: Input, tables: Sequence[TableEntry]) -> Family:
    """`settings` name the main table, as `tables` spell it."""
    entry = next(one for one in tables if one.name == settings.table_name)
    key = _joining_key(entry, tables)
    main = examine(database, settings, [key] if key else [])
    people = _people(main, entry, key)
    columns = with_keys(main.guesses(people), entry, people)
    key = next(iter(headers_for(key, list(main.loaded.frame))), None) if key else None
    obstacle = _obstacle(main, entry.name, key, people)
    related: list[RelatedGuess] = []
    left: dict[str, str] = {}
    for table in tables:
        if table is entry or not any(one.table == entry.name for one in table.foreign_keys):
            continue
        person, why = _person_in(table, entry.name, key)
        if person and not (why := obstacle or table.unreadable or ""):
            found = _related(database, settings, table, person, columns, related)
            if 0 < found.people < K <= len(main.loaded.frame):
                why = f"fewer than {K} people have rows in it, so none could be released"
            elif any(one.role in ("quasi", "sensitive", "keep") for one in found.columns):
                related.append(found)
            else:
                why = "none of its columns looks fit to release" if found.rows else "it is empty"
        if why:
            left[table.name] = why
    left |= _further_out(tables, entry.name, [*left, *(one.table_name for one in related)])
    return Family(main, columns, key if related else next(iter(people), None), related, left)


def _joining_key(main: TableEntry, tables: Sequence[TableEntry]) -> str | None:
    """The column that most other tables point at, and of equals the primary key."""
    pointed = Counter(
        key.referred[0]
        for table in tables
        for key in table.foreign_keys
        if table is not main and key.table == main.name and len(key.referred) == 1
    )
    return max(pointed, key=lambda name: (pointed[name], name in main.primary_key), default=None)


def _people(main: Examined, entry: TableEntry, key: str | None) -> list[str]:
    """In a table of people, an ID that repeats is someone else's, such as a mother's."""
    if key and names_people(entry.name, key):
        return []
    own = {folded(n) for one in entry.foreign_keys if one.table == entry.name for n in one.columns}
    return [name for name in main.people() if folded(name) not in own]


def _obstacle(main: Examined, name: str, key: str | None, people: list[str]) -> str | None:
    if key is None:
        return f"the column that it points at is not in {name!r}"
    if people:
        return f"{name!r} seems to have several rows a person, by {people[0]!r}"
    column = main.loaded.frame[key]
    if column.isna().any() or not column.is_unique or key in main.loaded.doubts:
        return f"{key!r} does not tell every row of {name!r} apart"
    return None


def _person_in(table: TableEntry, main: str, key: str | None) -> tuple[str | None, str]:
    """The column that says whose each row is, or why there is none."""
    keys = [one for one in table.foreign_keys if one.table == main and len(one.columns) == 1]
    if not keys:
        return None, "its foreign key has several columns"
    wanted = [folded(key or "")]
    names = sorted({one.columns[0] for one in keys if [*map(folded, one.referred)] == wanted})
    if not names:
        return None, f"it points at another column of {main!r} than the one that joins"
    alike = [name for name in names if [folded(name)] == wanted]
    if len(alike or names) > 1:
        return None, f"{listed([*map(repr, names)])} could each say whose a row is"
    return (alike or names)[0], ""


def _related(
    database: TableLike,
    settings: Input,
    table: TableEntry,
    person: str,
    main: Sequence[ColumnGuess],
    earlier: Sequence[RelatedGuess],
) -> RelatedGuess:
    shared = settings.model_dump(include=SHARED_INPUT, exclude_none=True)
    found = examine(database, Input(table_name=table.name, **shared), [person])
    frame = found.loaded.frame
    person = headers_for(person, list(frame))[0]
    quasi = [one.name for one in main if one.role == "quasi"]
    columns = as_events(with_keys(found.guesses([person]), table, [person]), quasi, len(frame))
    name = _plan_name(table.name, [one.name for one in earlier])
    return RelatedGuess(
        name=name,
        table_name=table.name,
        person=person,
        rows=len(frame),
        most_rows=int(frame[person].value_counts().to_numpy().max(initial=0)),
        people=frame[person].nunique(),
        columns=tuple(columns),
        doubts=found.loaded.doubts,
        input=({} if name == table.name else {"table_name": table.name}) | shared,
        settlement=found.settlement,
    )


def _plan_name(label: str, taken: Collection[str]) -> str:
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", label)[:_LONGEST_NAME].strip("_-") or "table"
    names = (label, stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 4)))
    return next(name for name in names if not any(name_conflicts([*taken, name])))


def _further_out(
    tables: Sequence[TableEntry], main: str, near: list[str]
) -> Iterator[tuple[str, str]]:
    reached = list(near)
    for parent in reached:
        for table in tables:
            points = any(key.table == parent for key in table.foreign_keys)
            if points and table.name not in (main, *reached):
                reached.append(table.name)
                yield table.name, f"it points at {parent!r}, and not at {main!r}"
