"""A PostgreSQL database, held in one read-only transaction. The server spells every cell."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from fairveil.errors import InputError
from fairveil.extras import require
from fairveil.table.reading.database.catalog import Relation
from fairveil.table.reading.database.cells import Column, Form
from fairveil.table.reading.database.snapshot import WOULD_WRITE, Snapshot
from fairveil.table.reading.raw import Raw

_SETTINGS = {
    # How cells are spelled.
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    # Either would change the order of a table that has no key from one run to the next.
    "synchronize_seqscans": "off",
    "max_parallel_workers_per_gather": "0",
    # A cursor is otherwise planned for its first rows, and not as an export is.
    "cursor_tuple_fraction": "1",
}
_BY_NAME: dict[str, Form] = {
    **dict.fromkeys(("int2", "int4", "int8", "float4", "float8", "numeric"), "number"),
    "bool": "boolean",
    "timestamptz": "zoned",
    "bytea": "binary data",
    "json": "JSON",
    "jsonb": "JSON",
}
_BY_CATEGORY: dict[str, Form] = {"A": "arrays", "C": "records"}

# To a snapshot, a table that was truncated, rewritten or made anew since it began looks empty.
_REPLACED = """
    SELECT count(*) FROM pg_catalog.pg_locks AS held
    LEFT JOIN pg_catalog.pg_class AS seen ON seen.oid = held.relation
    WHERE held.pid = pg_catalog.pg_backend_pid() AND held.locktype = 'relation'
    AND pg_catalog.pg_relation_filenode(held.relation) IS NOT NULL
    AND (seen.oid IS NULL OR seen.relkind IN ('r', 'm')
        AND seen.relfilenode NOT IN (0, pg_catalog.pg_relation_filenode(seen.oid)))
"""
_ALLOWED = """
    SELECT pg_catalog.has_schema_privilege(place.oid, 'USAGE')
        AND pg_catalog.has_table_privilege(one.oid, 'SELECT')
    FROM pg_catalog.pg_class AS one
    JOIN pg_catalog.pg_namespace AS place ON place.oid = one.relnamespace
    WHERE place.nspname = %(schema)s AND one.relname = %(name)s
"""
# SQLAlchemy can name the wrong schema for a key that points from one schema into another.
_KEYS = """
    SELECT there.nspname AS referred_schema, target.relname AS referred_table,
        array_agg(own.attname::text ORDER BY part.place) AS constrained_columns,
        array_agg(other.attname::text ORDER BY part.place) AS referred_columns
    FROM pg_catalog.pg_constraint AS link
    CROSS JOIN unnest(link.conkey, link.confkey) WITH ORDINALITY AS part (own, other, place)
    JOIN pg_catalog.pg_class AS one ON one.oid = link.conrelid
    JOIN pg_catalog.pg_class AS target ON target.oid = link.confrelid
    JOIN pg_catalog.pg_namespace AS here ON here.oid = one.relnamespace
    JOIN pg_catalog.pg_namespace AS there ON there.oid = target.relnamespace
    JOIN pg_catalog.pg_attribute AS own ON (own.attrelid, own.attnum) = (one.oid, part.own)
    JOIN pg_catalog.pg_attribute AS other
        ON (other.attrelid, other.attnum) = (target.oid, part.other)
    -- A partition inherits its table's keys, and would be followed as well as that table.
    WHERE link.contype = 'f' AND link.conparentid = 0
        AND here.nspname = %(schema)s AND one.relname = %(name)s
    GROUP BY link.oid, there.nspname, target.relname
"""
_DECLARE = 'DECLARE "fairveil" CURSOR FOR '

_LOST = "the connection was lost. Run again."
# A failure to connect has no code, so it is known by its words, which are not shown.
_REFUSALS = {
    "password authentication failed": "the user or the password is wrong.",
    "no password supplied": "it needs a password. Set PGPASSWORD, or use a password file.",
    'database ".*" does not exist': "the server has no database of that name.",
    'role ".*" does not exist': "the server has no user of that name.",
    "pg_hba.conf|permission denied|authentication failed": "the server does not let this user in.",
    "resolve host|translate host name": "the host's name is not known.",
    "timeout": "the server did not answer in time.",
    "Connection refused|No such file": "no server answers there. Check the host and the port.",
    "invalid .*(option|value)": "the address has an option that the driver does not take.",
    "closed|connection is lost|EOF detected|consuming input failed": _LOST,
    "SSL|certificate": "TLS could not be set up. Check sslmode and the certificates.",
}
_WRITES = (
    "multiple commands|data-modifying|INTO is not allowed|must not contain|"
    '"(?i:insert|update|delete|merge|truncate|create|drop|alter|copy|commit|set|into|call|do)"'
)


class Postgres(Snapshot):
    enforced = True

    def not_beside_others(self, relation: Relation) -> str | None:
        def allowed() -> bool:
            names = {"schema": relation.schema, "name": relation.name}
            return self.driver.execute(_ALLOWED, names).fetchone() == (True,)

        return None if self._ask("list the tables of", allowed) else "this user may not read it"

    def _engine(self) -> sa.Engine:
        require("psycopg", "sql")
        options: dict[str, Any] = {"client_encoding": "utf8", "prepare_threshold": None}
        if "connect_timeout" not in self._url.query and "PGCONNECT_TIMEOUT" not in os.environ:
            options["connect_timeout"] = 20
        return sa.create_engine(self._url, poolclass=sa.NullPool, connect_args=options)

    def _begin(self) -> None:
        self.connection.execution_options(
            isolation_level="REPEATABLE READ", postgresql_readonly=True
        ).begin()
        for setting in _SETTINGS.items():
            self.driver.execute("SELECT pg_catalog.set_config(%s, %s, true)", setting)
        # From the server, as any part of a mistyped address could be part of its password.
        self.name = f"the database {self._one('SELECT pg_catalog.current_database()')}"

    @contextmanager
    def _contained(self) -> Iterator[None]:
        driver = self.driver
        driver.execute("SAVEPOINT request")
        try:
            yield
        finally:
            if not driver.closed:
                driver.execute("ROLLBACK TO request; RELEASE request")

    def _cursor(self) -> Any:
        # The server takes one SELECT for a named cursor, and nothing before or after it.
        return self.driver.cursor("fairveil")

    def _columns(self, cursor: Any, decimal: str) -> list[Column]:
        from psycopg.types.string import TextLoader

        codes = list({about.type_code for about in cursor.description})
        types = "SELECT oid, typname, typcategory FROM pg_catalog.pg_type WHERE oid = ANY(%s)"
        forms: dict[int, Form] = {}
        for code, name, category in self.driver.execute(types, [codes]):
            # Python's types have no infinity, no year before 1 and no month of an interval.
            cursor.adapters.register_loader(code, TextLoader)
            forms[code] = _BY_CATEGORY.get(category) or _BY_NAME.get(name, "text")
        return [Column(about.name, forms[about.type_code]) for about in cursor.description]

    def _rows(self, statement: str, decimal: str) -> Raw:
        raw = super()._rows(statement, decimal)
        # Some versions let a read-only transaction change large objects. That is rolled back.
        if self._one("SELECT pg_catalog.txid_current_if_assigned()") is not None:
            raise InputError(WOULD_WRITE)
        if self._one(_REPLACED):
            raise InputError(
                f"A table in {self.name} was emptied or rebuilt while the others were read, so "
                "they are not of one moment. Run again."
            )
        return raw

    def _foreign_keys(self, relation: Relation) -> Sequence[Mapping[str, Any]]:
        cursor = self.driver.execute(_KEYS, {"schema": relation.schema, "name": relation.name})
        names = [about.name for about in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def _one(self, statement: str) -> Any:
        return self.driver.execute(statement).fetchone()[0]

    def _cause(self, error: BaseException) -> str:
        state = getattr(error, "sqlstate", None)
        if state is None:
            known = (cause for words, cause in _REFUSALS.items() if re.search(words, str(error)))
            return next(known, None) or super()._cause(error)
        about = error.diag  # type: ignore[attr-defined]
        if state.startswith(("08", "57P", "25P03")):
            return _LOST
        if state in ("25001", "25006") or (
            state in ("42601", "0A000") and re.search(_WRITES, about.message_primary or "")
        ):
            return WOULD_WRITE
        if state == "42501":
            return "this user may not read it. Ask for the SELECT privilege."
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
        place = int(about.statement_position or 0) - len(_DECLARE)
        where = f" at character {place:,}" if place > 0 else ""
        return (
            f"{words}{where} (SQLSTATE {state}). The server's message may quote a cell, so it is "
            "not shown: psql shows it."
        )
