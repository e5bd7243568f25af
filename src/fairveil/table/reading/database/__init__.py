"""Reads a table, a view or a query from a SQLite file or a SQLAlchemy address."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fairveil.addresses import file_of, is_address
from fairveil.errors import InputError
from fairveil.extras import require
from fairveil.plan.input import Input
from fairveil.table.reading.database.cells import fingerprint
from fairveil.table.reading.database.header import is_sqlite
from fairveil.table.reading.raw import Raw

if TYPE_CHECKING:
    from fairveil.table.reading.database.snapshot import Snapshot

__all__ = ["is_database", "one_snapshot", "opened", "read_database"]


@dataclass
class _Block:
    closing: ExitStack
    snapshots: dict[object, Snapshot] = field(default_factory=dict)


_block: ContextVar[_Block | None] = ContextVar("snapshots", default=None)


def is_database(table: object) -> bool:
    """Whether this is an address, or a file that starts as SQLite's do."""
    return is_address(table) or ((path := file_of(table)) is not None and is_sqlite(path))


@contextmanager
def one_snapshot() -> Iterator[None]:
    """Inside the block, each database is read as it was when the block first read from it."""
    if _block.get() is not None:
        yield
        return
    with ExitStack() as closing:
        closing.callback(_block.reset, _block.set(_Block(closing)))
        yield


@contextmanager
def opened(source: str | os.PathLike[str], settings: Input) -> Iterator[tuple[Snapshot, Input]]:
    """The database, and the settings with the table that its address may name."""
    require("sqlalchemy", "sql")
    from fairveil.table.reading.database.locating import locate

    place = locate(source)
    if place.table_name is not None:
        if settings.query is not None or settings.table_name not in (None, place.table_name):
            raise InputError(
                "The address names a table, and [input] table_name or query names another. "
                "Take table_name out of the address."
            )
        settings = settings.model_copy(update={"table_name": place.table_name})
    with one_snapshot():
        block = _block.get()
        assert block is not None
        if place.key not in block.snapshots:
            snapshot = place.kind(place.url)
            block.closing.callback(snapshot.close)
            snapshot.open()
            block.snapshots[place.key] = snapshot
        yield block.snapshots[place.key], settings


def read_database(source: str | os.PathLike[str], settings: Input) -> tuple[Raw, str, str]:
    """The table, a name for it that holds nothing of the address, and a SHA-256 of its cells."""
    if settings.table_name is not None and settings.query is not None:
        raise InputError("[input] has both table_name and query. Keep one of them.")
    with opened(source, settings) as (snapshot, settings):
        decimal = settings.decimal or "."
        if settings.query is not None:
            raw, name = snapshot.read_query(settings.query, decimal), "a query"
        else:
            relation = snapshot.find(settings.table_name)
            raw, name = snapshot.read_table(relation, decimal), relation.label
        return raw, f"{name} in {snapshot.name}", fingerprint(raw)
