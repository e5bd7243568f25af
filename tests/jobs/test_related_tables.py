"""Tables of events beside the main one, judged from `public/`."""

import contextlib
import os
import shutil
import sqlite3
from unittest import mock

import frictionless
import numpy as np
import pandas as pd
import pytest
from clinic import fewest, opened, patients, plan, related, sharing, visits
from support import MARK, contents, read_text_table, run

import fairveil
from fairveil import GuaranteeError, InputError
from fairveil.pipeline.related import step

PEOPLE = patients()
VISITS, LABS = visits(PEOPLE), visits(PEOPLE, seed=1, mean=0.7)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Charts take most of a small release's time.
    monkeypatch.setattr("fairveil.report.charts.bars", lambda *_, **__: "")
    VISITS.to_csv("visits.csv", index=False)
    LABS.to_csv("labs.csv", index=False)


def with_visits(known=None, own=None, **sections):
    tables = {"visits": related("visits.csv", **own or {})} | sections.pop("tables", {})
    return plan(tables=tables, **sections) | ({"sharing": sharing(known)} if known else {})


def released(keys, table=PEOPLE, **options):
    return fairveil.release(table, keys, seed=0, **options)


def real_ids(result):
    return dict(
        zip(result.data["id"], PEOPLE["id"].take(result.key["source_row"] - 1), strict=True)
    )


def codes(report):
    return [one["code"] for one in report["cautions"]]


@pytest.mark.parametrize(
    ("known", "method"), [(1, "mondrian"), (2, "microaggregation"), (3, "bands")]
)
def test_known_events_fit_k_people(tmp_path, known, method):
    keys = with_visits(known, tables={"Labs": related("labs.csv")}, privacy={"method": method})
    report = released(keys, out="out").report
    _, classes, histories = opened(tmp_path / "out/public")
    assert min(fewest(classes, histories, known)) >= 4
    for fit in report["verification"]["events"]["fits"]:
        truth = np.array(fewest(classes, histories, fit["known"]))
        assert (fit["smallest"], fit["unique_share"]) == (truth.min(), (truth == 1).mean())
    assert report["verdict"] == "ready"
    for name, table in (("visits", VISITS), ("Labs", LABS)):
        found = report["tables"][name]
        assert found["released"] == len(read_text_table(f"out/public/{name}.csv"))
        assert found["released"] + found["suppressed"] + found["of_left_out"] == len(table)
        assert 0 < found["information_loss"]["ncp"] < 1
    assert method == "bands" or report["tables"]["visits"]["released"] > 0.9 * len(VISITS)


def test_without_the_guarantee_every_event_is_kept_and_the_risk_is_a_caution():
    result = released(with_visits())
    events = result.tables["visits"].assign(patient=lambda t: t["patient"].map(real_ids(result)))
    assert not events["cost"].is_monotonic_increasing
    events = events.sort_values("cost", ignore_index=True)
    assert events.astype(str)[list(VISITS)].equals(VISITS.astype(str))
    assert "linked_events" in codes(result.report)
    assert "linked_rows" not in codes(result.report)
    with pytest.raises(GuaranteeError, match="linked_events"):
        released(with_visits() | {"sharing": sharing(None)}, out="out")
    assert os.listdir("out") == ["private"]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_the_folder_is_a_valid_package_that_verify_recounts(tmp_path, format):
    made = released(with_visits(2), out="out", format=format).report
    found = fairveil.verify(f"out/public/data.{format}", "out/private/plan.toml")
    assert found["passed"]
    assert found["events"] == made["verification"]["events"]
    assert not any(MARK + "1" in str(text) for text in contents(tmp_path / "out/public").values())
    assert (
        len(fairveil.read_table(f"out/public/visits.{format}"))
        == made["tables"]["visits"]["released"]
    )
    if format == "csv":
        assert frictionless.validate("out/public/datapackage.json").valid
        assert "visits.csv" in (tmp_path / "out/public/README.md").read_text(encoding="utf-8")
        assert "Related tables" in made.to_html()
        assert "Related tables" in found.to_html()
    released(plan(), out="out", force=True)
    assert not (tmp_path / f"out/public/visits.{format}").exists()


@pytest.mark.parametrize(
    ("change", "check"),
    [
        (lambda table: table[1:], "events"),
        (lambda table: table.assign(ward=["z", *table["ward"][1:]]), "events"),
        (lambda table: table.assign(patient=["nobody", *table["patient"][1:]]), "keys"),
    ],
)
def test_verify_fails_a_changed_table(change, check):
    released(with_visits(1), out="out")
    change(read_text_table("out/public/visits.csv")).to_csv("out/public/visits.csv", index=False)
    done = run("verify", "out/public/data.csv", "--plan", "out/private/plan.toml", "--json")
    assert done.code == 1
    assert check in [one["code"] for one in done.json["checks"] if not one["passed"]]


def test_verify_reads_another_tools_tables_and_needs_them_all(tmp_path):
    released(with_visits(1), out="out")
    (tmp_path / "out/public/datapackage.json").unlink()
    assert fairveil.verify("out/public/data.csv", "out/private/plan.toml")["passed"]
    (tmp_path / "out/public/visits.csv").unlink()
    with pytest.raises(InputError, match="must lie beside"):
        fairveil.verify("out/public/data.csv", "out/private/plan.toml")


def test_a_fault_in_the_generalizing_publishes_nothing(tmp_path):
    def exact(tables, *_):
        return [dict(one.table.astype(str).items()) for one in tables]

    with mock.patch.object(step, "generalize", exact), pytest.raises(GuaranteeError, match="known"):
        released(with_visits(1), out="out")
    assert not (tmp_path / "out/public").exists()


def test_l_and_t_hold_for_whoever_knows_events(tmp_path):
    people = patients(600)
    visits(people).to_csv("visits.csv", index=False)
    keys = with_visits(1, columns={"quasi": ["sex"]}, privacy={"l": 3, "t": 0.3})
    assert released(keys, people, out="out").report["whole_histories"]
    main, classes, histories = opened(tmp_path / "out/public")
    groups = main.groupby([str(pair) for pair in zip(classes, histories, strict=True)])["diagnosis"]
    whole = main["diagnosis"].value_counts(normalize=True)
    assert groups.ngroups > 40
    assert groups.nunique().min() >= 3
    assert (
        max(
            own.value_counts(normalize=True).sub(whole, fill_value=0).abs().sum() / 2
            for _, own in groups
        )
        <= 0.3
    )


def test_dates_shift_alike_and_pseudonyms_match_in_every_table():
    people = PEOPLE.assign(born="1980-05-06", Doctor=np.resize(["x", "y", "z"], len(PEOPLE)))
    VISITS.assign(doctor=VISITS["patient"].map(people.set_index("id")["Doctor"])).to_csv(
        "visits.csv", index=False
    )
    shift, coded = {"shift_days": 90}, {"pseudonym": True}
    keys = with_visits(
        own={"keep": ["cost", "doctor"], "treatments": {"seen": shift, "doctor": coded}},
        columns={"keep": ["born", "Doctor"]},
        treatments={"born": shift, "Doctor": coded},
    )
    result = released(keys, people)
    joined = result.tables["visits"].merge(result.data, left_on="patient", right_on="id")
    truth = pd.to_datetime(
        joined["cost"].round(2).map(VISITS.set_index(VISITS["cost"].round(2))["seen"])
    )
    offsets = joined["born"] - pd.Timestamp("1980-05-06")
    assert (joined["seen"] - truth == offsets).all()
    assert offsets.nunique() > 50
    assert list(joined["doctor"]) == list(joined["Doctor"])


def test_events_go_with_their_person_and_strays_are_counted():
    strays = VISITS[:3].assign(patient=["", "", f"{MARK}-unknown"], cost=-1.0)
    pd.concat([strays, VISITS]).to_csv("visits.csv", index=False)
    people = PEOPLE.assign(good=(PEOPLE["sex"] == "M") | (PEOPLE["age"] > 60))
    people.loc[::7, "good"] = False
    keys = with_visits(own={"rows_per_person": 2}, fairness={"method": "resample"})
    keys |= {"target": {"column": "good", "favorable": [True]}, "protected": {"sex": {}}}
    result = released(keys, people, out="out")
    events, found = result.tables["visits"], result.report["tables"]["visits"]
    assert set(events["patient"]) <= set(result.data["id"])
    counts = VISITS["patient"].value_counts().reindex(real_ids(result).values()).fillna(0)
    assert len(result.data) < len(PEOPLE)
    assert (found["without_person"], found["of_left_out"]) == (3, len(VISITS) - counts.sum())
    assert len(events) == counts.clip(upper=2).sum()
    rows = pd.read_csv("out/private/key-visits.csv")["source_row"] - 1
    assert np.allclose(pd.read_csv("visits.csv")["cost"].take(rows), events["cost"])
    assert MARK not in str(result.report)


def test_a_hierarchy_is_used_and_stored(tmp_path):
    (tmp_path / "wards.csv").write_text("a;north;*\nb;north;*\nc;south;*\nd;south;*\n")
    first = released(with_visits(1, own={"hierarchies": {"ward": "wards.csv"}}), out="out")
    assert {"north", "*"} <= set(first.tables["visits"]["ward"]) <= {*"abcd*", "north", "south"}
    (tmp_path / "wards.csv").unlink()
    shutil.move("out", "moved")
    again = released("moved/private/plan.toml", out="moved", force=True)
    assert again.tables["visits"].equals(first.tables["visits"])


def test_what_else_events_give_away_is_a_caution():
    mails = [f"{MARK}{number}@example.org" for number in range(len(VISITS))]
    VISITS.assign(contact=mails, result="positive").to_csv("visits.csv", index=False)
    keys = with_visits(1, own={"keep": ["cost", "contact"], "sensitive": ["result"]})
    keys["sharing"] |= {"outsider_knows": "all", "accept": {}}
    with pytest.raises(GuaranteeError) as refusal:
        released(keys)
    found = {(one["code"], *one["columns"]) for one in refusal.value.report["cautions"]}
    assert {("identifier", "visits.contact"), ("homogeneous", "visits.result")} <= found
    assert ("linked_events", "visits") in found


TARGET = {"target": {"column": "diagnosis", "favorable": [f"{MARK}-a"]}, "protected": {"sex": {}}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (with_visits() | {"privacy": {"method": "anatomy", "l": 2}}, "takes no \\[tables\\]"),
        (with_visits() | {"privacy": {"method": "trees"}}, "takes no \\[tables\\]"),
        (with_visits(fairness={"method": "repair"}) | TARGET, "takes no \\[tables\\]"),
        (with_visits() | {"safe_harbor": {"ages": ["age"]}}, "takes no \\[tables\\]"),
        (with_visits(1) | {"privacy": {"method": "none"}}, "needs \\[privacy\\] k"),
        (with_visits(columns={"person": None}), "needs \\[columns\\] person"),
        (with_visits(columns={"person_codes": False}), "join on the person codes"),
        (with_visits(columns={"person": "diagnosis", "sensitive": []}), "one row a person"),
        (with_visits(own={"source": None}), "needs source"),
        (with_visits(own={"source": "x://u:p@h/d"}), "source should be a file"),
        (with_visits(own={"keep": ["Age"]}), "would release 'Age' as it is"),
        (
            with_visits(1, tables={"labs": related("labs.csv", quasi=[], keep=["seen"])}),
            "would release 'seen' as it is",
        ),
        (with_visits(own={"keep": ["kost"]}), r"\[tables.visits\] keep names 'kost'.*'cost'"),
        (with_visits(own={"person": "ward", "quasi": []}), "No ID in 'ward'"),
        (with_visits(tables={"../x": related("labs.csv")}), "cannot have the name"),
        (with_visits(tables={"Data": related("labs.csv")}), "cannot have the name"),
        (with_visits(tables={"VISITS": related("labs.csv")}), "two spellings"),
        (
            with_visits(
                own={"treatments": {"seen": {"shift_days": 9}}},
                tables={"labs": related("labs.csv", treatments={"seen": {"shift_days": 8}})},
            ),
            "shift_days differs",
        ),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        released(keys, out="out")
    assert not (tmp_path / "out").exists()


def test_ids_that_lost_their_zeros_or_case_are_an_error():
    VISITS.replace(f"{MARK}7", f"{MARK.upper()}7").to_csv("visits.csv", index=False)
    with pytest.raises(InputError, match="only in case or leading zeros"):
        released(with_visits())


def test_a_related_table_as_people_save_it_gives_the_same_release():
    clean = released(with_visits(2))
    saved = VISITS.assign(seen=pd.to_datetime(VISITS["seen"]).dt.strftime("%d.%m.%Y"))
    text = saved.rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
    with open("visits.csv", "w", encoding="utf-8-sig") as file:
        file.write(f"Visits of 2021\n\n{text}\n")
    events = released(with_visits(2)).tables["visits"].rename(columns=str.lower)
    assert events.equals(clean.tables["visits"])


def test_a_cluster_refuses_related_tables():
    with pytest.raises(InputError, match=r"\[tables\] cannot run on a cluster"):
        released(with_visits(), "people.parquet", out="out", scheduler="local")


def test_attack_counts_the_events_too_and_other_jobs_say_that_they_do_not():
    released(with_visits(), out="out")
    keys = with_visits() | {"sharing": sharing(None)}
    audit = fairveil.attack("out/public/data.csv", keys, original=PEOPLE, key="out/private/key.csv")
    assert not audit["passed"]
    assert "linked_events" in codes(audit)
    for report in (
        fairveil.assess(PEOPLE, keys, k=[4], repeats=1).report,
        fairveil.tune(PEOPLE, keys, budget=1).report,
    ):
        assert "main table alone" in str(report)


def test_a_table_of_too_few_people_is_not_followed_and_is_named_if_planned():
    with contextlib.closing(sqlite3.connect("clinic.db")) as database:
        database.execute("create table people (id text primary key, age integer, sex text)")
        PEOPLE[["id", "age", "sex"]].to_sql("people", database, index=False, if_exists="append")
        database.execute("create table visits (patient text references people, seen date)")
        VISITS[:3][["patient", "seen"]].to_sql("visits", database, index=False, if_exists="append")
    assert (
        "fewer than" in fairveil.inspect("clinic.db", table_name="people")["not_followed"]["visits"]
    )
    VISITS[:3].to_csv("visits.csv", index=False)
    with pytest.raises(GuaranteeError, match=r"Take \[tables.visits\] out"):
        released(with_visits(1))
