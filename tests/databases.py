"""Databases to test with: a SQLite file, and a new database on the server of FAIRVEIL_POSTGRES."""

import os
import sqlite3
import subprocess
import sys
import traceback
import uuid
from contextlib import closing, contextmanager

import pandas as pd
import pytest
import sqlalchemy as sa

import fairveil
from fairveil.errors import InputError

SERVER = os.environ.get("FAIRVEIL_POSTGRES")

_WRITER = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).executescript(sys.argv[2])"


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    address: str

    def read(self, name=None, **settings):
        return fairveil.read_table(self.address, table_name=name, **settings)

    def fill(self, name, table, columns):
        def literal(cell):
            return "NULL" if pd.isna(cell) else "'" + str(cell).replace("'", "''") + "'"

        rows = (f"({', '.join(map(literal, row))})" for row in table.itertuples(index=False))
        self.run(f"CREATE TABLE {name} ({columns}); INSERT INTO {name} VALUES {', '.join(rows)}")


class SQLite(Database):
    def __init__(self, path):
        self.path, self.address = path, str(path)
        self.run("PRAGMA user_version = 1")

    def run(self, script):
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(script)

    def write_elsewhere(self, script):
        """Whether it could. Locks are a process's own, so only another process feels them."""
        command = [sys.executable, "-S", "-c", _WRITER, self.path, script]
        return subprocess.run(command, capture_output=True).returncode == 0

    def naming(self, table):
        return f"sqlite:///{self.path}?table_name={table}"


class Postgres(Database):
    def __init__(self, url):
        self.url, self.address = url, spelled(url)

    def connect(self):
        import psycopg

        return psycopg.connect(self.address, autocommit=True)

    def run(self, script):
        with self.connect() as connection:
            connection.execute(script)

    def write_elsewhere(self, script):
        self.run(script)
        return True

    def naming(self, table):
        return spelled(self.url.update_query_dict({"table_name": table}))

    def export(self, what, path):
        """What psql's \\copy writes, as that sends the same COPY."""
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute("SET TimeZone = 'UTC'")
            with cursor.copy(f"COPY {what} TO STDOUT CSV HEADER") as copy:
                path.write_bytes(b"".join(map(bytes, copy)))

    @contextmanager
    def user(self, password):
        """The address of a new user, who may read nothing yet."""
        name = f"user_{uuid.uuid4().hex}"
        self.run(f"CREATE USER {name} PASSWORD $${password}$$")
        try:
            yield self.url.set(username=name, password=password)
        finally:
            self.run(f"DROP OWNED BY {name}; DROP USER {name}")


def spelled(url):
    return url.render_as_string(hide_password=False)


@contextmanager
def new_postgres():
    if not SERVER:
        pytest.skip("set FAIRVEIL_POSTGRES to the address of a server that the tests may write to")
    server, name = Postgres(sa.make_url(SERVER)), f"test_{uuid.uuid4().hex}"
    server.run(f"CREATE DATABASE {name}")
    try:
        yield Postgres(server.url.set(database=name))
    finally:
        server.run(f"DROP DATABASE {name} WITH (FORCE)")


def refusal(call, *arguments, **keys):
    """The message of the InputError, followed by that of every error that it keeps."""
    with pytest.raises(InputError) as caught:
        call(*arguments, **keys)
    error, said = caught.value, []
    while error:
        said += traceback.format_exception_only(error)
        error = error.__cause__ or error.__context__
    return "".join(said)
