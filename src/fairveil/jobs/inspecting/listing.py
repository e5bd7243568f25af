"""Lists a database's tables with their keys."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairveil.privacy.roles.records import TableEntry
from fairveil.progress import step

if TYPE_CHECKING:
    from fairveil.table.reading.database.snapshot import Snapshot


def tables_of(snapshot: Snapshot) -> list[TableEntry]:
    relations, entries = snapshot.relations(), []
    with step("Listing the tables", len(relations)) as advance:
        for relation in relations:
            layout = snapshot.layout(relation)
            keys = layout.primary_key, layout.foreign_keys
            why = snapshot.not_beside_others(relation)
            entries.append(TableEntry(relation.label, relation.view, layout.width, *keys, why))
            advance()
    return entries
