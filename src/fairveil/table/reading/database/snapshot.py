"""One connection to a database. As it stands it serves any dialect, and promises the least."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, ClassVar, TypeVar

import sqlalchemy as sa
from sqlalchemy.exc import NoSuchModuleError, SAWarning

from fairveil.errors import InputError
from fairveil.progress import step
from fairveil.table.reading.database.catalog import ForeignKey, Layout, Relation, chosen, meant_by
from fairveil.table.reading.database.cells import Column, gathered
from fairveil.table.reading.raw import Raw

CELLS_AT_ONCE = 200_000
WOULD_WRITE = "[input] query must be one SELECT that changes nothing, and the database refused it."

_NO_SNAPSHOT = "only SQLite and PostgreSQL give several tables from one snapshot"
_SYSTEM_SCHEMAS = {"information_schema", "mysql", "performance_schema", "sys"}

T = TypeVar("T")


class Snapshot:
    """A driver's errors may quote a password or a cell, so every call goes through `_safely`."""

    # Whether the database is made to refuse writes, and to show every table at one moment.
    enforced: ClassVar[bool] = False

    def __init__(self, url: sa.URL) -> None:
        self._url = url
        self._connection: sa.Connection | None = None
        self._relations: list[Relation] | None = None
        self._first: Relation | None = None
        self.name = "the database"

    def open(self) -> None:
        def connect() -> None:
            self._connection = self._engine().connect()
            self._begin()

        self._safely("connect to", connect)

    def close(self) -> None:
        """Nothing is ever committed. A connection that is lost has nothing to undo."""
        if self._connection is not None:
            # Not a rollback, whose failure SQLAlchemy would log with the driver's words.
            with suppress(Exception):
                self._connection.invalidate()
                self._connection.close()

    def relations(self) -> list[Relation]:
        if self._relations is None:
            self._relations = self._ask("list the tables of", lambda: list(self._listed()))
        return self._relations

    def find(self, name: str | None) -> Relation:
        return chosen(name, self.relations(), self.name)

    def layout(self, relation: Relation) -> Layout:
        self.relations()
        return self._ask(f"read {relation.label!r} in", lambda: self._layout(relation))

    def not_beside_others(self, relation: Relation) -> str | None:
        """Why this table could not be read in one release with others, if it could not."""
        return None if self.enforced else _NO_SNAPSHOT

    def read_table(self, relation: Relation, decimal: str) -> Raw:
        self._first = self._first or relation
        if not self.enforced and relation != self._first:
            raise InputError(
                f"Cannot read a second table in {self.name}: {_NO_SNAPSHOT}. Export the tables at "
                "one moment, and name the files."
            )

        def read() -> Raw:
            key = self._primary_key(relation)
            # Rows move when they are updated, and key.csv finds a person by the row's number.
            order = f" ORDER BY {', '.join(map(self._quoted, key))}" if key else ""
            raw = self._rows(f"SELECT * FROM {self._named(relation)}{order}", decimal)
            how = f"the order of {', '.join(map(repr, key))}" if key else "the database's order"
            kind = "view" if relation.view else "table"
            raw.decisions.insert(0, f"The {kind} is {relation.label!r}, in {how}.")
            if not key:
                raw.decisions.insert(1, "It has no primary key, so that order may change.")
            return raw

        return self._ask(f"read {relation.label!r} in", read)

    def read_query(self, query: str, decimal: str) -> Raw:
        if not self.enforced:
            raise InputError(
                "[input] query needs SQLite or PostgreSQL, which can be made to refuse a write. "
                "In another database, make the query a view, and name that with table_name."
            )
        raw = self._ask("run the query in", lambda: self._query(query, decimal))
        raw.decisions.insert(0, "The rows are a query's, in an order that only ORDER BY fixes.")
        return raw

    @property
    def connection(self) -> sa.Connection:
        assert self._connection is not None
        return self._connection

    @property
    def driver(self) -> Any:
        """The driver's own connection, whose cells SQLAlchemy has not converted."""
        return self.connection.connection.driver_connection

    def _engine(self) -> sa.Engine:
        return sa.create_engine(self._url, poolclass=sa.NullPool)

    def _begin(self) -> None:
        self.connection.begin()

    @contextmanager
    def _contained(self) -> Iterator[None]:
        """Keeps what one request does, or its failure, from bearing on the next."""
        yield

    def _query(self, query: str, decimal: str) -> Raw:
        return self._rows(query, decimal)

    def _cursor(self) -> Any:
        return self.connection.connection.cursor()

    def _columns(self, cursor: Any, decimal: str) -> list[Column]:
        return [Column(about[0], decimal=decimal) for about in cursor.description]

    def _cause(self, error: BaseException) -> str:
        """Why a call failed, in words of our own."""
        if isinstance(error, NoSuchModuleError):
            return (
                "SQLAlchemy knows no database by the name that the address starts with. If it is "
                "the address of a file, download the file first."
            )
        if isinstance(error, ImportError):
            return f"its driver{f', {error.name},' if error.name else ''} is not installed."
        return (
            f"its driver raised {type(error).__name__}, whose text is not shown, as it may quote "
            "a password or a cell. Try the same with the database's own client."
        )

    def _ask(self, doing: str, work: Callable[[], T]) -> T:
        def contained() -> T:
            with self._contained():
                return work()

        return self._safely(doing, contained)

    def _safely(self, doing: str, work: Callable[[], T]) -> T:
        try:
            with warnings.catch_warnings():
                # Of types and constraints that SQLAlchemy does not know, and we do not need.
                warnings.simplefilter("ignore", SAWarning)
                return work()
        except (InputError, MemoryError):
            raise
        except Exception as error:
            cause = self._cause(getattr(error, "orig", None) or error)
        # Outside the handler, so that the driver's error is not kept as the context of ours.
        raise InputError(f"Cannot {doing} {self.name}: {cause}")

    def _rows(self, statement: str, decimal: str) -> Raw:
        with closing(self._cursor()) as cursor:
            cursor.execute(statement)
            if not cursor.description:
                raise InputError("The table or query has no columns.")
            columns = self._columns(cursor, decimal)
            with step("Fetching rows") as advance:

                def chunks() -> Iterator[Any]:
                    # Few at first, as a row may be large.
                    size, most = 100, max(100, CELLS_AT_ONCE // len(columns))
                    while rows := cursor.fetchmany(size):
                        yield rows
                        advance()
                        size = min(2 * size, most)

                return gathered(columns, chunks())

    def _named(self, relation: Relation) -> str:
        return ".".join(map(self._quoted, filter(None, [relation.schema, relation.name])))

    def _quoted(self, name: str) -> str:
        dialect = self.connection.dialect
        if getattr(dialect, "requires_name_normalize", False):
            name = dialect.denormalize_name(name)
        quoted = dialect.identifier_preparer.quote_identifier(name)
        # SQLAlchemy doubles a % for the driver's parameters, and the statement has none.
        return quoted.replace("%%", "%") if "format" in dialect.paramstyle else quoted

    def _listed(self) -> Iterator[Relation]:
        inspector = sa.inspect(self.connection)
        default = inspector.default_schema_name
        others = {name for name in inspector.get_schema_names() if name != default}
        for schema in [default, *sorted(n for n in others if n.lower() not in _SYSTEM_SCHEMAS)]:
            views = dict.fromkeys(inspector.get_table_names(schema), False)
            for listing in ("view", "materialized_view", "foreign_table"):
                with suppress(NotImplementedError, AttributeError):
                    views |= dict.fromkeys(getattr(inspector, f"get_{listing}_names")(schema), True)
            for name, view in sorted(views.items()):
                yield Relation(
                    schema, name, name if schema == default else f"{schema}.{name}", view
                )

    def _primary_key(self, relation: Relation) -> tuple[str, ...]:
        if relation.view:
            return ()
        found = sa.inspect(self.connection).get_pk_constraint(relation.name, relation.schema)
        return tuple(found["constrained_columns"])

    def _foreign_keys(self, relation: Relation) -> Sequence[Mapping[str, Any]]:
        return sa.inspect(self.connection).get_foreign_keys(relation.name, relation.schema)

    def _layout(self, relation: Relation) -> Layout:
        inspector, place = sa.inspect(self.connection), (relation.name, relation.schema)
        keys = []
        for key in self._foreign_keys(relation):
            schema, name = key["referred_schema"], key["referred_table"]
            label = f"{schema}.{name}" if schema else name
            # SQLite keeps a name as the key spelled it, in any case.
            found = meant_by(label, self.relations())
            referred = key["referred_columns"] or (self._primary_key(found[0]) if found else ())
            label = found[0].label if found else label
            keys.append(ForeignKey(tuple(key["constrained_columns"]), label, tuple(referred)))
        keys.sort(key=lambda key: key.columns)
        return Layout(len(inspector.get_columns(*place)), self._primary_key(relation), tuple(keys))
