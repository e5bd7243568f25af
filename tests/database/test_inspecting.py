"""`inspect` lists a database, and follows the keys that point at its table of people."""

import tomllib

import pandas as pd
import pytest
from databases import quoted, spelled
from support import MARK, people, run

import fairveil

POINTS = "patient int REFERENCES patients"


def clinic(database):
    patients = people(40)[["name", "age", "sex"]].assign(id=range(40))
    patients["mother_id"] = patients["id"] % 5
    columns = "name text, age int, sex text, id int PRIMARY KEY, mother_id int REFERENCES patients"
    database.fill("patients", patients, columns)
    database.run("CREATE TABLE wards (ward int PRIMARY KEY); INSERT INTO wards VALUES (0), (1)")
    rows = pd.RangeIndex(120)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rows, "D")
    stays = {"number": rows, "patient": rows % 40, "ward": rows % 2}
    stays |= dict.fromkeys(["created_at", "admitted", "discharged"], days.date)
    stays |= {"length_of_stay": rows % 5, "diagnosis": people()["diagnosis"]}
    database.fill(
        "stays",
        pd.DataFrame(stays),
        f"number int PRIMARY KEY, {POINTS}, ward int REFERENCES wards, created_at date, "
        "admitted date, discharged date, length_of_stay int, diagnosis text",
    )
    return database


def events(database, name, columns=POINTS, also="diagnosis"):
    table = pd.DataFrame({"patient": [*range(40)] * 2, also: ["yes", "no"] * 40})
    database.fill(quoted(name), table, f"{columns}, {also} text")


def starter(database, name="patients", **settings):
    report = fairveil.inspect(database.address, table_name=name, **settings)
    return report, fairveil.Plan.from_dict(tomllib.loads(report["starter_plan"]))


def test_with_no_table_named_the_tables_are_listed(database, tmp_path):
    clinic(database).run("CREATE VIEW ages AS SELECT age FROM patients")
    done = run("inspect", database.address, "--json")
    tables = {one["name"]: one for one in done.json["tables"]}
    assert (done.code, done.json["columns"]) == (0, [])
    assert {name: (one["columns"], one["view"]) for name, one in tables.items()} == {
        "ages": (1, True),
        "patients": (5, False),
        "stays": (8, False),
        "wards": (1, False),
    }
    assert tables["stays"]["foreign_keys"] == [
        {"columns": ["patient"], "table": "patients", "referred": ["id"]},
        {"columns": ["ward"], "table": "wards", "referred": ["ward"]},
    ]
    for shown in (
        run("inspect", database.address).out,
        fairveil.inspect(database.address).to_html(),
    ):
        assert "3 tables and 1 view" in shown
        assert "patient → patients (id)" in shown
    done = run("inspect", database.address, "--plan-out", tmp_path / "plan.toml")
    assert (done.code, "--table-name" in done.err) == (2, True)
    assert not (tmp_path / "plan.toml").exists()


def test_the_starter_plan_covers_the_related_tables(database):
    clinic(database).run("CREATE TABLE labs (stay int REFERENCES stays, result int)")
    report, plan = starter(database, "Patients")
    assert (plan.input.table_name, plan.columns.person) == ("patients", "id")
    assert (plan.columns.quasi, plan.sharing.events_known) == (["age", "sex"], 2)
    assert plan.columns.identifiers == ["name", "id", "mother_id"]
    assert plan.to_dict()["tables"] == {
        "stays": {
            "person": "patient",
            "quasi": ["admitted", "length_of_stay"],
            "sensitive": ["diagnosis"],
            "keep": [],
            "identifiers": ["number", "ward"],
            "rows_per_person": 20,
        }
    }
    assert "\"labs\": it points at 'stays'" in report["starter_plan"]
    assert "safe_harbor" not in report["starter_plan"]
    assert [(one["rows"], one["most_rows"]) for one in report["related"]] == [(120, 3)]
    for shown in (repr(report), report.to_html()):
        assert "120 rows, joined by patient" in shown
        assert "labs is not followed" in shown
        assert MARK not in shown
    assert fairveil.inspect(database.naming("patients"))["starter_plan"] == report["starter_plan"]


def test_a_table_gets_a_name_that_a_plan_allows(database):
    names = ["data", "lab tests", "lab_tests", 'x"\n[privacy]', "診断"]
    clinic(database)
    for name in names:
        events(database, name)
    _, plan = starter(database, day_first=True)
    assert sorted(one.input.table_name or n for n, one in plan.tables.items()) == sorted(
        [*names, "stays"]
    )
    assert all(one.input.day_first for one in plan.tables.values())


def test_what_is_not_followed_says_why(sqlite):
    clinic(sqlite).run(
        "CREATE TABLE pairs (a, b, FOREIGN KEY (a, b) REFERENCES patients (id, name));"
        "CREATE TABLE births (mother REFERENCES patients, child REFERENCES patients);"
        "CREATE TABLE letters (name REFERENCES patients (name));"
        f"CREATE TABLE planned ({POINTS}, day); CREATE VIEW broken AS SELECT * FROM gone"
    )
    events(sqlite, "shouted", "patient int REFERENCES PATIENTS (ID)")
    report, plan = starter(sqlite)
    assert list(plan.tables) == ["shouted", "stays"]
    reasons = {"pairs": "several columns", "births": "could each", "letters": "another column"}
    reasons["planned"] = "empty"
    assert report["not_followed"].keys() == reasons.keys()
    assert all(reasons[name] in why for name, why in report["not_followed"].items())


def test_a_table_of_events_is_not_taken_for_one_of_people(sqlite):
    clinic(sqlite).run("CREATE TABLE labs (stay int REFERENCES stays, result int)")
    report, plan = starter(sqlite, "stays")
    assert (plan.columns.person, plan.tables) == ("patient", {})
    assert "several rows a person" in report["not_followed"]["labs"]


def test_a_key_that_repeats_joins_nothing(sqlite):
    sqlite.run("CREATE TABLE patients (id, age); INSERT INTO patients VALUES (1, 30), (1, 40)")
    events(sqlite, "stays", "patient int REFERENCES patients (id)")
    report, plan = starter(sqlite)
    assert plan.tables == {}
    assert "does not tell every row" in report["not_followed"]["stays"]


def test_a_quasi_identifier_of_the_main_table_is_not_released_exactly_in_another(sqlite):
    sqlite.run("CREATE TABLE patients (id int PRIMARY KEY, result date)")
    sqlite.run("INSERT INTO patients VALUES (0, '2020-01-01'), (1, '2021-01-01')")
    events(sqlite, "tests", also="result")
    _, plan = starter(sqlite)
    assert plan.columns.quasi == plan.tables["tests"].quasi == ["result"]


def test_other_schemas_are_followed_unless_the_user_may_not_read_them(postgres):
    clinic(postgres).run(
        "CREATE SCHEMA lab; CREATE TABLE lab.stays AS SELECT patient, diagnosis FROM stays;"
        "ALTER TABLE lab.stays ADD FOREIGN KEY (patient) REFERENCES patients"
    )
    assert starter(postgres)[1].tables["lab_stays"].input.table_name == "lab.stays"
    with postgres.user("secret") as url:
        postgres.run(f"GRANT SELECT ON patients, stays TO {url.username}")
        report = fairveil.inspect(spelled(url), table_name="patients")
    assert report["not_followed"] == {"lab.stays": "this user may not read it"}


def test_a_partitioned_table_is_followed_once(postgres):
    clinic(postgres).run(
        f"CREATE TABLE calls ({POINTS}, diagnosis text) PARTITION BY RANGE (patient);"
        "CREATE TABLE all_calls PARTITION OF calls DEFAULT;"
        "INSERT INTO calls SELECT patient, diagnosis FROM stays"
    )
    assert list(starter(postgres)[1].tables) == ["calls", "stays"]


@pytest.mark.parametrize("settings", [{}, {"query": "SELECT age, sex FROM patients"}])
def test_the_plan_of_one_table_or_a_query_says_which(sqlite, settings):
    sqlite.fill("patients", people()[["age", "sex"]], "age int, sex text")
    report, plan = starter(sqlite, None, **settings)
    assert plan.to_dict()["input"] == (settings or {"table_name": "patients"})
    assert (report["rows"], report["quasi"]) == (120, ["age", "sex"])


def test_the_starter_plan_releases_tables_that_join(database, tmp_path):
    path, out = tmp_path / "plan.toml", tmp_path / "out"
    run("inspect", clinic(database).address, "--table-name", "patients", "--plan-out", path)
    keys = fairveil.Plan.load(path).changed(attacks={"run": []}, sharing=None).to_dict()
    fairveil.release(database.naming("patients"), keys, out=out, seed=0)
    patients, stays = (pd.read_csv(out / f"public/{name}.csv") for name in ("data", "stays"))
    assert len(stays.merge(patients, left_on="patient", right_on="id")) == len(stays) == 120
