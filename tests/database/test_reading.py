"""Which table is read, and as what."""

import gzip
import subprocess
import sys

import pandas as pd
import pytest
from databases import quoted, refusal, spelled

import fairveil
from fairveil.plan import Plan
from fairveil.plan.input import Input
from fairveil.table.reading import load
from fairveil.table.reading.database import is_database, snapshot


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def test_a_file_is_known_by_its_bytes_and_not_its_name(sqlite, tmp_path):
    (text := tmp_path / "people.db").write_text("age\n31\n")
    (odd := tmp_path / "a:b@c.csv").write_text("age\n31\n")
    assert is_database(sqlite.path)
    assert is_database("postgresql://host/clinic")
    assert not any(map(is_database, [text, odd, tmp_path, "C:/a@b/c.csv", pd.DataFrame()]))
    assert cells(fairveil.read_table(odd)) == {"age": [31]}


def test_one_table_needs_no_name_and_several_are_listed(database):
    assert "no tables" in refusal(database.read)
    database.run("CREATE TABLE patients (age int); INSERT INTO patients VALUES (31), (52)")
    database.run("CREATE VIEW old AS SELECT * FROM patients WHERE age > 50")
    assert cells(database.read()) == cells(database.read("PATIENTS")) == {"age": [31, 52]}
    assert cells(database.read("old")) == {"age": [52]}
    database.run("CREATE TABLE stays (days int)")
    assert "'old', 'patients', 'stays'" in refusal(database.read)
    assert "Did you mean 'stays'?" in refusal(database.read, "stay")
    assert cells(database.read("stays")) == {"days": []}
    assert "both" in refusal(database.read, "stays", query="SELECT 1")


def test_an_address_may_name_its_table_but_not_against_the_plan(database):
    database.run("CREATE TABLE a (x int); CREATE TABLE b (y int)")
    assert list(fairveil.read_table(database.naming("b"))) == ["y"]
    assert "names another" in refusal(fairveil.read_table, database.naming("b"), table_name="a")


def test_schemas_and_materialized_views(postgres):
    postgres.run(
        "CREATE SCHEMA ward; CREATE TABLE ward.t AS SELECT 1 AS x; CREATE TABLE t AS SELECT 2 AS x;"
        'CREATE MATERIALIZED VIEW m AS SELECT 3 AS x; CREATE TABLE "T" AS SELECT 4 AS x'
    )
    names = ["ward.t", "t", "public.t", "m", "T"]
    assert [postgres.read(name)["x"][0] for name in names] == [1, 2, 2, 3, 4]
    assert "could mean 2 tables" in refusal(postgres.read, "PUBLIC.t")


def test_a_missing_file_is_never_made(tmp_path):
    for table in (tmp_path / "new.db", f"sqlite:///{tmp_path}/new.db"):
        assert "new.db" in refusal(fairveil.read_table, table)
    assert "address" in refusal(fairveil.read_table, "sqlite://")
    assert list(tmp_path.iterdir()) == []


def test_a_packed_or_damaged_file_is_refused(sqlite, tmp_path):
    sqlite.run("CREATE TABLE t AS SELECT zeroblob(20000) AS x")
    data = sqlite.path.read_bytes()
    (packed := tmp_path / "clinic.gz").write_bytes(gzip.compress(data))
    assert "Unpack it" in refusal(fairveil.read_table, packed)
    sqlite.path.write_bytes(data[:9000])
    assert "damaged" in refusal(sqlite.read)


def test_a_files_name_is_no_part_of_its_address(sqlite):
    sqlite.run("CREATE TABLE t AS SELECT 1 AS x")
    path = sqlite.path.rename(sqlite.path.with_name("a?mode=rw#%41.db"))
    assert cells(fairveil.read_table(path)) == {"x": [1]}


def test_names_are_quoted(database):
    database.run("CREATE TABLE kept (x int)")
    for name in ['a"; DROP TABLE kept; --', "100% %(x)s :y ?", "select", "a.b", "Ünï 'c'"]:
        one = quoted(name)
        database.run(
            f"CREATE TABLE {one} ({one} int PRIMARY KEY); INSERT INTO {one} VALUES (2), (1)"
        )
        assert cells(database.read(name)) == {name: [1, 2]}
    assert "no table" in refusal(database.read, "kept; DROP TABLE kept")
    assert list(database.read("kept")) == ["x"]


def test_a_query_is_sent_as_it_is_written(database):
    query = "WITH t AS (SELECT '5% :a ?' AS x) SELECT x, x FROM t WHERE x LIKE '5%';"
    assert cells(database.read(query=query)) == {"x": ["5% :a ?"], "x.1": ["5% :a ?"]}


def test_rows_come_in_chunks_and_in_the_order_of_their_key(database, monkeypatch):
    monkeypatch.setattr(snapshot, "CELLS_AT_ONCE", 200)
    table = pd.DataFrame({"id": [f"p{n:03}" for n in range(350)], "x": [n % 7 for n in range(350)]})
    database.fill("t", table.sample(frac=1, random_state=0), "id text PRIMARY KEY, x int")
    before = load(database.address).sha256
    database.run("UPDATE t SET x = x WHERE x = 3")
    assert cells(database.read()) == cells(table)
    assert load(database.address).sha256 == before
    database.run("UPDATE t SET x = 0 WHERE id = 'p001'")
    assert load(database.address).sha256 != before


def test_a_table_with_no_key_says_that_its_order_may_change(database):
    database.run("CREATE TABLE t (x int); INSERT INTO t VALUES (2), (NULL), (1)")
    loaded = load(database.address)
    assert cells(loaded.frame) == {"x": [2, None, 1]}
    assert "no primary key" in loaded.decisions[1]


def test_the_types_of_sqlite(sqlite):
    sqlite.run(
        "CREATE TABLE t (zip text, big int, dose real, day date, mixed real);"
        "INSERT INTO t VALUES ('02139', 9007199254740993, 1.234, '2020-02-01', 1.234),"
        "('10001', NULL, 0.1 + 0.2, NULL, 'n/a')"
    )
    for decimal in (None, ","):
        assert cells(sqlite.read(plan={"columns": {"missing": ["n/a"]}}, decimal=decimal)) == {
            "zip": ["02139", "10001"],
            "big": ["9007199254740993", None],
            "dose": [1.234, 0.1 + 0.2],
            "day": [pd.Timestamp("2020-02-01"), None],
            "mixed": [1.234, None],
        }


TYPES = {
    "zip char(6)": ("'02139'", "02139"),
    "big bigint": ("9007199254740993", "9007199254740993"),
    "price numeric(9, 3)": ("1.250", 1.25),
    "exact numeric": ("4000000000000000001.5", "4000000000000000001.5"),
    "single real": ("0.1", 0.1),
    "double float8": ("0.30000000000000004", 0.1 + 0.2),
    "yes boolean": ("true", "True"),
    "day date": ("'2020-02-01'", pd.Timestamp("2020-02-01")),
    "clock timestamp": ("'2020-02-01 23:30:00.5'", pd.Timestamp("2020-02-01 23:30:00.5")),
    "zoned timestamptz": ("'2020-02-01 23:30-05'", pd.Timestamp("2020-02-02 04:30")),
    "span interval": ("'1 month'", "1 mon"),
    "id uuid": (f"'{'a' * 32}'", "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"),
    "mood mood": ("'très bien'", "très bien"),
}


def test_the_types_of_postgres_whatever_the_session(postgres):
    postgres.run(
        f"CREATE TYPE mood AS ENUM ('très bien'); CREATE TABLE t ({', '.join(TYPES)});"
        f"INSERT INTO t VALUES ({', '.join(given for given, _ in TYPES.values())});"
        "INSERT INTO t DEFAULT VALUES"
    )
    expected = {column.split()[0]: [read, None] for column, (_, read) in TYPES.items()}
    assert cells(postgres.read()) == cells(postgres.read(decimal=",", day_first=True)) == expected
    odd = "TimeZone=Asia/Tokyo DateStyle=SQL,DMY extra_float_digits=-3 IntervalStyle=iso_8601"
    options = {"options": " ".join(f"-c{one}" for one in odd.split()), "client_encoding": "latin1"}
    assert cells(fairveil.read_table(spelled(postgres.url.update_query_dict(options)))) == expected
    [note] = [one for one in load(postgres.address).decisions if "UTC" in one]
    assert note.columns == ("zoned",)


def test_infinity_is_a_doubt_and_no_date(postgres):
    postgres.run("CREATE TABLE t (day date); INSERT INTO t VALUES ('2020-01-01'), ('infinity')")
    assert "first on row 2" in refusal(load, postgres.address, used=["day"])


def test_a_number_does_not_settle_the_mark_of_a_text(database):
    database.run("CREATE TABLE t (dose real, pay text); INSERT INTO t VALUES (2.5, '1.250')")
    assert list(load(database.address).doubts) == ["pay"]
    assert cells(database.read(decimal=",")) == {"dose": [2.5], "pay": [1250]}


@pytest.mark.parametrize(
    ("kind", "cell", "said"),
    [
        ("sqlite", "zeroblob(2000000)", "binary data"),
        ("sqlite", "CAST(x'ff41' AS text)", "binary data"),
        ("postgres", "repeat('a', 2000000)::bytea", "binary data"),
        ("postgres", "'7'::jsonb", "JSON"),
        ("postgres", "ARRAY[1, 2]", "arrays"),
    ],
)
def test_an_opaque_column_can_only_be_withheld(kind, cell, said, request):
    database = request.getfixturevalue(kind)
    database.run(f"CREATE TABLE t AS SELECT 31 AS age, {cell} AS x")
    assert load(database.address, used=["age"]).frame["age"].tolist() == [31]
    assert f"'x' holds {said}" in refusal(load, database.address, used=["x"])


def test_the_keys_of_a_database_have_no_effect_on_a_file_and_the_reverse(sqlite):
    sqlite.run("CREATE TABLE t AS SELECT 1 AS x")
    plan = Plan(columns={}, input={"table_name": "t", "sheet": "s"})
    for table, idle in ((sqlite.path, "sheet"), (pd.DataFrame({"x": [1]}), "table_name")):
        assert any(f"{idle} has no effect" in one for one in load(table, plan).decisions)


def test_the_extra_is_named_and_needed_only_for_a_database(sqlite, monkeypatch):
    code = "import sys, fairveil.jobs.inspect; sys.exit('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert 'pip install ".[sql]"' in refusal(load, "postgresql://127.0.0.1:1/clinic")
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    assert 'pip install ".[sql]"' in refusal(load, sqlite.path, settings=Input())
