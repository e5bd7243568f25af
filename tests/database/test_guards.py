"""Nothing is written, tables are of one moment, and no password or cell is shown."""

import socket
from contextlib import nullcontext
from pathlib import Path

import pytest
import sqlalchemy as sa
from databases import refusal, spelled
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite
from support import MARK, contents, run

import fairveil
from fairveil.progress import watching
from fairveil.table.reading.database import header, one_snapshot

TWO = (
    "CREATE TABLE a (x int); CREATE TABLE b (x int);"
    "INSERT INTO a VALUES (1); INSERT INTO b VALUES (1);"
)
WRITES = [
    "DELETE FROM a",
    "DELETE FROM a RETURNING x",
    "DROP TABLE a",
    "SELECT 1; DELETE FROM a",
    "COMMIT; DELETE FROM a",
    "SELECT 1; COMMIT; DELETE FROM a",
    "COMMIT",
    "WITH t AS (SELECT 1) INSERT INTO a SELECT * FROM t RETURNING x",
    "CREATE TEMPORARY TABLE c AS SELECT 1",
]


def test_sqlite_refuses_a_query_that_writes(sqlite, tmp_path):
    sqlite.run(TWO)
    before = contents(tmp_path)
    own = [f"ATTACH '{tmp_path}/new.db' AS new", f"VACUUM INTO '{tmp_path}/new.db'"]
    own += ["PRAGMA user_version = 7", "PRAGMA query_only = OFF", "PRAGMA journal_mode = WAL"]
    with one_snapshot():
        for query in [*WRITES, *own, "UPDATE sqlite_master SET name = 'c'"]:
            assert "changes nothing" in refusal(sqlite.read, query=query), query
        assert len(sqlite.read(query="SELECT value FROM a, json_each('[1, 2]')")) == 2
    assert contents(tmp_path) == before


def test_postgres_refuses_a_query_that_writes(postgres):
    postgres.run(
        TWO + "CREATE SEQUENCE s;"
        "CREATE FUNCTION f() RETURNS int AS 'DELETE FROM a RETURNING x' LANGUAGE sql"
    )
    own = ["WITH t AS (DELETE FROM a RETURNING x) SELECT * FROM t", "SELECT * INTO c FROM a"]
    own += [
        "SELECT f()",
        "SELECT nextval('s')",
        "SELECT lo_create(0)",
        "SELECT x FROM a FOR UPDATE",
    ]
    own += ["SELECT set_config('transaction_read_only', 'off', true), f()"]
    for query in [*WRITES, *own]:
        assert "changes nothing" in refusal(postgres.read, query=query), query
    state = "SELECT x, is_called, (SELECT count(*) FROM pg_largeobject_metadata) FROM a, s"
    assert postgres.read(query=state).to_numpy().tolist() == [[1, "False", 0]]
    assert [one["name"] for one in fairveil.inspect(postgres.address)["tables"]] == ["a", "b"]


def test_one_request_does_not_bear_on_the_next(postgres):
    moment = "SELECT '2020-01-01 12:00Z'::timestamptz AS x"
    with one_snapshot():
        postgres.read(query="SELECT set_config('TimeZone', 'Asia/Tokyo', false)")
        assert "undefined column at character 8" in refusal(postgres.read, query="SELECT y")
        assert postgres.read(query=moment)["x"][0].hour == 12


def test_tables_come_from_one_snapshot_while_another_writes(database):
    database.run(TWO)
    if hasattr(database, "path"):
        database.run("PRAGMA journal_mode = WAL")
    with one_snapshot():
        assert len(database.read("a")) == 1
        assert database.write_elsewhere("INSERT INTO a VALUES (2); INSERT INTO b VALUES (2)")
        with one_snapshot():
            assert len(fairveil.read_table(database.naming("b"))) == 1
        assert len(database.read(query="SELECT * FROM a")) == 1
    assert len(database.read("b")) == 2


def test_sqlite_with_no_log_keeps_a_writer_out_until_the_block_ends(sqlite):
    sqlite.run(TWO)
    with one_snapshot():
        sqlite.read("a"), sqlite.read("b")
        assert not sqlite.write_elsewhere("DELETE FROM b")
    assert sqlite.write_elsewhere("DELETE FROM b")
    assert header.held == []


@pytest.mark.parametrize("change", ["TRUNCATE b", "DROP TABLE b; CREATE TABLE b (x int)"])
def test_a_table_that_is_reloaded_meanwhile_is_not_read_as_empty(postgres, change):
    postgres.run(TWO)
    with one_snapshot():
        postgres.read("a")
        postgres.run(f"{change}; INSERT INTO b VALUES (2)")
        assert "not of one moment" in refusal(postgres.read, "b")


def test_a_connection_that_is_lost_half_way(postgres, tmp_path, caplog):
    postgres.run("CREATE TABLE t AS SELECT generate_series(1, 1000) AS age")

    def cut():
        postgres.run(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )

    (plan := tmp_path / "plan.toml").write_text('columns.keep = ["age"]')
    with watching(lambda title, _: nullcontext(cut if title == "Fetching rows" else None)):
        done = run("release", postgres.address, "--plan", plan, "--out", tmp_path / "out")
    assert (done.code, done.err.count("\n"), caplog.text) == (2, 1, "")
    assert "the connection was lost" in done.err
    assert list(tmp_path.iterdir()) == [plan]


class Other(SQLiteDialect_pysqlite):
    name, supports_statement_cache = "other", True


def test_another_dialect_gives_one_table_and_runs_no_query(sqlite, monkeypatch):
    monkeypatch.setitem(sa.dialects.registry.impls, "other", lambda: Other)
    sqlite.run(TWO)
    address = f"other:///{sqlite.path}"
    with one_snapshot():
        for _ in range(2):
            assert fairveil.read_table(address, table_name="a")["x"].tolist() == [1]
        assert "one snapshot" in refusal(fairveil.read_table, address, table_name="b")
    assert "make the query a view" in refusal(fairveil.read_table, address, query="SELECT 1")


def test_a_drivers_error_does_not_quote_a_cell(database):
    database.run(f"CREATE TABLE t (name text); INSERT INTO t VALUES ('{MARK}')")
    failing = ["json_extract('{}', name)"]
    if not hasattr(database, "path"):
        failing = ["name::int", "name::regclass"]
    for cell in failing:
        said = refusal(database.read, query=f"SELECT {cell} FROM t")
        assert "Cannot run the query" in said
        assert MARK not in said


@pytest.fixture
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield ours.getsockname()[1]


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://ana:{secret}@{host}/clinic",
        "postgres://ana:a/{secret}%40?#:@{host}/clinic",
        "postgresql://{host}/clinic?password={secret}",
        "postgresql://{host}/clinic?password=a@{secret}",
        "postgresql://{host}/clinic?{secret}=1",
        "postgresql://ana:a@{secret}@{host}/clinic",
        "postgresql://ana:a@{secret}/b@{host}/clinic",
        "postgresql://ana:{secret}/clinic",
        "postgresql:/ana:{secret}@{host}/clinic",
        "postgresql//ana:{secret}@{host}/clinic",
        "jdbc:postgresql://{host}/clinic?password={secret}",
        "postgersql://ana:{secret}@{host}/clinic",
        "ana:{secret}@{host}/clinic",
        "host=127.0.0.1 password={secret}",
        "oracle://ana:{secret}@{host}/clinic",
    ],
)
def test_no_error_shows_a_password(form, closed_port, tmp_path, monkeypatch):
    real = socket.getaddrinfo
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *a, **k: (
            real(host, *a, **k) if host == "127.0.0.1" else pytest.fail("a host was looked up")
        ),
    )
    address = form.format(secret=MARK, host=f"127.0.0.1:{closed_port}")
    plan = {"columns": {"quasi": ["age"]}, "privacy": {"method": "mondrian", "k": 2}}
    for table in (address, Path(address)):
        assert MARK not in refusal(fairveil.release, table, plan, out=tmp_path / "out")
    done = run("inspect", address)
    assert done.code == 2
    assert MARK not in done.out + done.err
    assert list(tmp_path.iterdir()) == []


def test_a_misplaced_address_is_not_repeated(tmp_path):
    address = f"postgresql://ana:{MARK}@127.0.0.1/clinic"
    for arguments in (
        ["inspect", "people.csv", address],
        [address],
        ["verify", "people.csv", f"--plan={address}"],
    ):
        done = run(*arguments)
        assert (done.code, "<address>" in done.err, MARK in done.err) == (2, True, False)


def test_a_password_may_come_from_the_address_or_the_environment(postgres, tmp_path, monkeypatch):
    monkeypatch.delenv("PGPASSWORD", raising=False)
    monkeypatch.setenv("PGPASSFILE", str(file := tmp_path / "passwords"))
    password = f"{MARK}@/ ?#%é"
    with postgres.user(password) as url:
        postgres.run(TWO + f"GRANT SELECT ON a TO {url.username}")
        bare = url._replace(password=None)

        def read(url, name="a"):
            return fairveil.read_table(spelled(url), table_name=name)

        assert len(read(url)) == len(read(bare.update_query_dict({"password": password}))) == 1
        assert "SELECT privilege" in refusal(read, url, "b")
        assert "Set PGPASSWORD" in refusal(read, bare)
        assert "no database of that name" in refusal(read, url.set(database="absent"))
        wrong = refusal(read, url.set(password=MARK))
        assert "password is wrong" in wrong
        assert MARK not in wrong
        file.touch(0o600)
        file.write_text(f"*:*:*:*:{password}\n", encoding="utf-8")
        assert len(read(bare)) == 1
        file.unlink()
        monkeypatch.setenv("PGPASSWORD", password)
        assert len(read(bare)) == 1
