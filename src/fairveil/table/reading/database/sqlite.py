"""A SQLite file, opened read only and held in one transaction."""

from __future__ import annotations

import sqlite3
from pathlib import Path

import sqlalchemy as sa

from fairveil.table.reading.database.catalog import Layout, Relation
from fairveil.table.reading.database.header import held, identity
from fairveil.table.reading.database.snapshot import WOULD_WRITE, Snapshot
from fairveil.table.reading.raw import Raw

_READS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
# These come from compiling a statement, so they quote it and no cell.
_OF_THE_STATEMENT = ("no such column", "no such table", "no such function", "ambiguous column")
_DAMAGED = "the file is damaged."
_CAUSES = {
    "SQLITE_AUTH": WOULD_WRITE,
    "SQLITE_READONLY": WOULD_WRITE,
    "SQLITE_READONLY_ROLLBACK": "a write to it was interrupted. Open it once with sqlite3.",
    "SQLITE_READONLY_DIRECTORY": "it keeps a write-ahead log, so its folder must be writable.",
    "SQLITE_BUSY": "another program has locked it. Try again when that has finished.",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
}


class SQLite(Snapshot):
    enforced = True

    def __init__(self, url: sa.URL) -> None:
        super().__init__(url)
        self._path = Path(str(url.database))
        self.name, self._identity = self._path.name, identity(self._path)
        held.append(self._identity)

    def close(self) -> None:
        super().close()
        held.remove(self._identity)

    def _engine(self) -> sa.Engine:
        def connect() -> sqlite3.Connection:
            return sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True, isolation_level=None)

        return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)

    def _begin(self) -> None:
        self.driver.text_factory = _text
        self.driver.execute("PRAGMA query_only = ON")
        # Python's driver starts no transaction for a SELECT, and BEGIN waits for the first read.
        self.driver.execute("BEGIN")
        self.driver.execute("SELECT count(*) FROM sqlite_master").fetchall()

    def _query(self, query: str, decimal: str) -> Raw:
        # A file that is read only would still allow ATTACH, VACUUM INTO and COMMIT.
        self.driver.set_authorizer(_reads_only)
        try:
            return self._rows(query, decimal)
        finally:
            self.driver.set_authorizer(None)

    def _layout(self, relation: Relation) -> Layout:
        try:
            return super()._layout(relation)
        except sa.exc.OperationalError:
            # A view of a table that is gone, or a virtual table whose module is absent.
            return Layout(0, (), ())

    def _cause(self, error: BaseException) -> str:
        said = str(error)
        if cause := _CAUSES.get(getattr(error, "sqlite_errorname", "")):
            return cause
        if said.startswith(("You can only execute one", "cannot VACUUM", "not authorized")):
            return WOULD_WRITE
        if said.endswith(("may not be modified", "because it is a view")):
            return WOULD_WRITE
        if said.startswith(_OF_THE_STATEMENT) or said == "incomplete input":
            return f"{said}."
        if said.startswith("near ") and said.endswith(": syntax error"):
            return f"{said}."
        return super()._cause(error)


def _reads_only(action: int, table: str | None, *_: str | None) -> int:
    # SQLite asks for this as it sets up a function such as json_each, and writes nothing.
    declaring = action == sqlite3.SQLITE_UPDATE and table == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READS or declaring else sqlite3.SQLITE_DENY


def _text(cell: bytes) -> str | bytes:
    """Text that is not UTF-8 counts as binary data, so that it matters only if it is used."""
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return cell
