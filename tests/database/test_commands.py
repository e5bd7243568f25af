"""Every command takes a database, and gives what the export of its table gives."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pandas as pd
import pytest
import tomli_w
from databases import refusal, spelled
from support import DOMAINS, MARK, QUASI, contents, people, plan, privacy_plan, run

import fairveil

COLUMNS = "name text, age int, sex text, zip text, diagnosis text, visits int, hired text"
MORE = COLUMNS + ", dose numeric(6, 2), seen date, id int PRIMARY KEY"
KEYS = privacy_plan(columns={"quasi": [*QUASI, "seen"], "keep": ["visits", "dose"]})


def typed():
    table = people().astype(object)
    table["dose"] = [None if row % 9 == 0 else f"{row % 8 / 4:.2f}" for row in range(len(table))]
    table["seen"] = [f"2020-{row % 12 + 1:02}-{row % 28 + 1:02}" for row in range(len(table))]
    return table.assign(id=range(len(table)))


def written(folder, keys):
    (path := folder / "plan.toml").write_text(tomli_w.dumps(keys))
    return path


def released(table, folder, *options, keys=KEYS):
    out = folder / f"out-{len(list(folder.iterdir()))}"
    done = run(
        "release", table, "--plan", written(folder, keys), "--out", out, "--seed", 3, *options
    )
    assert done.code == 0, done.err
    return (out / "public/data.csv").read_bytes(), (out / "private/key.csv").read_bytes()


def test_sqlite_gives_the_release_of_its_export_by_pandas(sqlite, tmp_path):
    sqlite.fill("patients", typed(), MORE)
    with closing(sqlite3.connect(sqlite.path)) as connection:
        pd.read_sql("SELECT * FROM patients", connection).to_csv(tmp_path / "p.csv", index=False)
    assert released(sqlite.path, tmp_path) == released(tmp_path / "p.csv", tmp_path)


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="sqlite3 is not on the path")
def test_sqlite_gives_the_release_of_its_own_export(sqlite, tmp_path):
    sqlite.fill("patients", typed(), MORE)
    query = "SELECT * FROM patients WHERE age > 20 ORDER BY id"
    export = subprocess.check_output(["sqlite3", "-csv", "-header", sqlite.path, query])
    (tmp_path / "p.csv").write_bytes(export)
    by_query = released(f"sqlite:///{sqlite.path}", tmp_path, "--query", query)
    assert by_query == released(tmp_path / "p.csv", tmp_path)


def test_postgres_gives_the_release_of_its_export(postgres, tmp_path):
    postgres.fill("patients", typed(), MORE)
    postgres.run(
        "ALTER TABLE patients ADD at timestamptz DEFAULT '2020-06-01 23:00-05',"
        "ADD code uuid DEFAULT gen_random_uuid(), ADD notes jsonb DEFAULT '{\"a\": [1]}',"
        "ADD scan bytea DEFAULT 'abc', ADD tags int[] DEFAULT '{1, 2}'"
    )
    keys = KEYS | {"columns": KEYS["columns"] | {"categorical": ["dose"]}}
    postgres.export("patients", tmp_path / "p.csv")
    postgres.run("UPDATE patients SET age = age WHERE id < 9")
    found = released(postgres.address, tmp_path, keys=keys)
    assert found == released(tmp_path / "p.csv", tmp_path, keys=keys)
    assert b",0.50" in found[0]


def test_a_private_release_reads_a_database_by_its_domains(sqlite):
    sqlite.fill("patients", people(), COLUMNS)
    sqlite.run("UPDATE patients SET age = x'00' WHERE rowid = 1")
    keys = privacy_plan(privacy={"method": "synthetic", "epsilon": 5.0}) | {"domains": DOMAINS}
    assert fairveil.release(sqlite.path, keys, seed=0).data["age"].dropna().between(18, 100).all()


def test_every_command_takes_a_database_and_keeps_no_password(database, tmp_path, monkeypatch):
    database.fill("patients", people(), COLUMNS)
    database.fill("others", people(seed=1), COLUMNS)
    database.fill("town", pd.concat([people(), people(seed=2)]), COLUMNS)
    table, others, town = database.address, database.naming("others"), database.naming("town")
    password = MARK + "-absent"
    if hasattr(database, "url"):
        monkeypatch.setenv("PGPASSWORD", password := database.url.password)
        town = spelled(database.url._replace(password=None)) + "?table_name=town"
    (work := tmp_path / "work").mkdir()
    keys = plan(fairness=None, risk={"population": town}, input={"table_name": "patients"})
    planned = ["--plan", written(work, keys)]
    made = [work / "0/public/data.csv", "--original", table, "--key", work / "0/private/key.csv"]
    commands = [
        ["release", table],
        ["verify", *made],
        ["attack", *made, "--control", others, "--outside", others, "--jobs", 1],
        ["metrics", table],
        ["assess", table, "--k", 5, "--repeats", 1, "--jobs", 1],
        ["tune", table, "--budget", 1, "--jobs", 1],
    ]
    said = run("inspect", table, "--table-name", "town", "--plan-out", work / "new.toml").out
    for number, command in enumerate(commands):
        done = run(*command, *planned, "--out", work / str(number), "--json")
        assert done.code == 0, done.err
        said += done.out + done.err
    assert '"source": "patients in ' in said
    assert password not in said
    assert [name for name, data in contents(work).items() if password.encode() in data] == []


def test_a_plan_may_not_hold_a_password(tmp_path):
    for address in (f"postgresql://a:{MARK}@127.0.0.1/b", f"postgresql:///b?password={MARK}"):
        keys = privacy_plan(risk={"population": address})
        for given in (keys, written(tmp_path, keys)):
            said = refusal(fairveil.release, people(), given)
            assert "holds a password" in said
            assert MARK not in said


def test_a_population_is_found_from_the_plans_folder(sqlite, tmp_path):
    keys = privacy_plan(risk={"population": f"sqlite:///{sqlite.path.name}?table_name=town"})
    assert fairveil.Plan.load(written(tmp_path, keys)).risk.population == sqlite.naming("town")


def test_a_missing_table_is_one_error_and_nothing_is_written(database, tmp_path):
    database.fill("patients", people(), COLUMNS)
    arguments = "--plan", written(tmp_path, privacy_plan()), "--out", tmp_path / "out"
    done = run("release", database.address, *arguments, "--table-name", "visits")
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert "There is no table 'visits'" in done.err
    assert not (tmp_path / "out").exists()


def test_a_cluster_refuses_a_database(sqlite, tmp_path):
    sqlite.fill("patients", people(), COLUMNS)
    arguments = "--plan", written(tmp_path, privacy_plan()), "--scheduler", "local"
    for command in ("release", "verify"):
        for table in (sqlite.path, "postgresql://127.0.0.1:1/clinic"):
            done = run(command, table, *arguments, "--out", tmp_path / "out")
            assert (done.code, "A cluster cannot read a database" in done.err) == (2, True)


def test_no_output_replaces_the_database_that_an_address_names(sqlite):
    sqlite.fill("patients", people(), COLUMNS)
    done = run("inspect", f"sqlite:///{sqlite.path}", "--plan-out", sqlite.path, "--force")
    assert (done.code, "would destroy" in done.err) == (2, True)


def test_metrics_takes_no_plan_with_a_password():
    keys = plan(risk={"population": f"postgresql://a:{MARK}@127.0.0.1/b"})
    assert "holds a password" in refusal(fairveil.metrics, people(), keys)
