"""Reads the related tables, and finds each event's person in the main one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from fairveil.addresses import without_table
from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.pipeline.ignored import ignored_keys
from fairveil.pipeline.names import leveled
from fairveil.pipeline.opening import open_source
from fairveil.pipeline.related.plans import about_table, events_known, in_its_terms, plan_of
from fairveil.pipeline.source import Related, Source, one_row_each, person_ids
from fairveil.table.reading import Loaded, TableLike, load
from fairveil.table.reading.database import is_database


def with_related(source: Source, table: TableLike, read: Callable[..., Loaded] = load) -> Source:
    """`table` is where the source came from."""
    if not source.plan.tables:
        return source
    ids = one_row_each(source, "[tables] needs one row a person in the main table")
    related = {name: _open(source, table, name, ids, read) for name in source.plan.tables}
    notes = [note for name, one in related.items() for note in _notes(source, name, one.source)]
    return replace(source, related=related, notes=(*source.notes, *notes))


def _open(
    main: Source, table: TableLike, name: str, ids: pd.Index, read: Callable[..., Loaded]
) -> Related:
    plan, place = plan_of(main.plan, name), main.plan.tables[name].source
    if place is None and not is_database(table):
        raise InputError(
            f"[tables.{name}] needs source, its file, as the main table is not in a database."
        )
    unnamed = plan.input.table_name is None and plan.input.query is None
    if unnamed and is_database(place or table):
        plan = plan.changed(input={"table_name": name})
    database = without_table(table) if isinstance(table, str) else table
    with about_table(name):
        source = open_source(place or database, plan, people=ids, read=read)
        source.check_hierarchies()
    whose, own = person_ids(source.table, source.plan)
    return Related(source, ids.get_indexer(own)[whose], np.zeros_like(whose))


def _notes(main: Source, name: str, source: Source) -> list[Note]:
    notes = [*source.notes, *ignored_keys(source)]
    idle = [n for n in source.plan.columns.hierarchies if n not in leveled(source.plan)]
    if idle and not events_known(main.plan):
        text = "[columns] hierarchies has no effect: without events_known, nothing is generalized."
        notes.append(Note("ignored_key", text, idle))
    return [Note(getattr(n, "code", "reading"), in_its_terms(n, name)) for n in notes]
