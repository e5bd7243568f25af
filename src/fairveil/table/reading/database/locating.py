"""Works out which database a path or an address means. No message repeats an address."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from fairveil.addresses import file_of, is_address
from fairveil.errors import InputError
from fairveil.table.reading.database.header import identity, is_sqlite
from fairveil.table.reading.database.postgres import Postgres
from fairveil.table.reading.database.snapshot import Snapshot
from fairveil.table.reading.database.sqlite import SQLite

_TABLE = "table_name"
_MALFORMED = (
    "The table is no file, and cannot be read as a database's address. It is not shown, as it may "
    "hold a password. Write it as postgresql://user@host:5432/database or sqlite:///file.db, and "
    "in Python as a str. Give a password in PGPASSWORD, or write its @ as %40 and its ? as %3F."
)


@dataclass(frozen=True, repr=False)
class Place:
    """`key` is equal for the same database. `table_name` is the one that the address gives."""

    kind: type[Snapshot]
    url: URL
    key: object
    table_name: str | None


def locate(source: str | os.PathLike[str]) -> Place:
    text = os.fspath(source)
    options = text.partition("?")[2] if is_address(text) else ""
    if path := file_of(source):
        path = Path(os.path.expanduser(path))
        if not is_sqlite(path):
            raise InputError(f"Cannot read {path}: it is missing, unreadable or no SQLite file.")
        url = URL.create("sqlite", database=str(path.absolute()))
        return Place(SQLite, url, identity(path), _one(parse_qs(options).get(_TABLE, [])))
    url = _parsed(text.strip())
    table = _one(list(url.normalized_query.get(_TABLE, ())))
    url = url.difference_update_query([_TABLE])
    if url.get_backend_name() not in ("postgresql", "postgres"):
        return Place(Snapshot, url, url, table)
    # Whichever driver the address names, as this is the one whose guards are tested.
    url = url.set(drivername="postgresql+psycopg")
    return Place(Postgres, url, url, table)


def _one(names: list[str]) -> str | None:
    if len(names) > 1:
        raise InputError(f"The address has {_TABLE} more than once. Keep one.")
    return names[0] if names else None


def _parsed(text: str) -> URL:
    url = None
    # The parser's errors quote the address, so none may stay on as the context of ours.
    with suppress(ArgumentError, ValueError):
        url = make_url(text)
    if url is None or url.drivername.lower().startswith("sqlite") or _is_torn(text, url):
        raise InputError(_MALFORMED)
    return url.set(drivername=url.drivername.lower())


def _is_torn(text: str, url: URL) -> bool:
    """Whether a bare @ may have made part of a password the host, which would be looked up."""
    if url.password is None:
        return "@" in (url.host or "")
    password, _, rest = text.partition("://")[2].partition(":")[2].partition("@")
    return "@" in rest or bool(re.search(r"\?\w+=", password))
