"""Each `version-X` is a release that version X made with `stored.py`. It keeps opening."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from promised.stored import PEOPLE, RELEASE, SECRET, SOURCE
from promised.test_promises import differences, report_in

import fairveil
from fairveil.findings import CODES
from fairveil.jobs.provenance import sha256

STORED = sorted(Path(__file__).parent.glob("version-*"))
# Sentences may be reworded, and a model depends on its library's version, so neither is compared.
COUNTED = ("rows", "secret", "risk_before", "information_loss")


@pytest.fixture(scope="module", params=STORED, ids=lambda folder: folder.name)
def stored(request, tmp_path_factory):
    """A copy, as a stored release must open wherever it is."""
    return shutil.copytree(request.param, tmp_path_factory.mktemp("stored") / request.param.name)


def release_again(stored, out, source=None, **options):
    """Under the stored plan, seed and secret. A later version may find more to caution against."""
    plan = fairveil.Plan.load(stored / RELEASE / "private/plan.toml")
    accept = dict.fromkeys(CODES, "A test.")
    seed = report_in(stored / RELEASE)["provenance"]["seed"]
    source, plan = source or stored / SOURCE, plan.changed(sharing={"accept": accept})
    return fairveil.release(source, plan, seed=seed, secret=stored / SECRET, out=out, **options)


@pytest.fixture(scope="module")
def repeated(stored, tmp_path_factory):
    release_again(stored, out := tmp_path_factory.mktemp("repeated") / "out")
    return out


def keys_of(value, path=""):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield f"{path}.{key}"
        yield from keys_of(inner, f"{path}.{key}")


def test_this_version_has_a_stored_release():
    series = fairveil.__version__.rpartition(".")[0]
    assert any(folder.name.startswith(f"version-{series}.") for folder in STORED)


def test_the_stored_files_are_those_that_their_report_describes(stored):
    made = report_in(stored / RELEASE)["provenance"]
    hashes = {name: one for name, one in made["hashes"].items() if not name.startswith("source")}
    del hashes["public/README.md"]
    assert {name: sha256(stored / RELEASE / name) for name in hashes} == hashes
    assert {"public/data.csv", "public/visits.csv", "private/plan.toml"} <= {*hashes}
    assert stored.name == f"version-{made['versions']['fairveil']}"


def test_no_stored_file_tells_where_it_was_made(stored):
    absolute = re.compile(rb"""["'`\s](/(tmp|home|root|var|private|Users)/|[A-Z]:\\)|"/\w""")
    files = [file for file in stored.rglob("*") if file.is_file()]
    assert len(files) > 10
    assert [file.name for file in files if absolute.search(file.read_bytes())] == []


def test_the_stored_plan_and_that_in_the_report_open_alike(stored):
    plan = fairveil.Plan.load(stored / RELEASE / "private/plan.toml")
    told = fairveil.Plan.from_dict(report_in(stored / RELEASE)["plan"])
    assert told == plan.changed(columns={"hierarchies": told.columns.hierarchies})
    assert {"sharing", "analyses", "treatments", "tables"} <= {*plan.to_dict()}


def test_the_stored_tables_verify_against_their_source(stored):
    private, data = stored / RELEASE / "private", stored / RELEASE / "public/data.csv"
    keyed = {"original": stored / SOURCE, "key": private / "key.csv"}
    found = fairveil.verify(data, private / "plan.toml", **keyed)
    assert found["passed"]
    assert {"k", "cells"} <= {one["code"] for one in found["checks"]}


def test_a_recipient_reads_the_stored_tables(stored):
    public = stored / RELEASE / "public"
    people, visits = (fairveil.read_table(public / name) for name in ("data.csv", "visits.csv"))
    assert {*visits["patient"]} <= {*people["id"]}
    encoder = fairveil.CellEncoder(package=public / "datapackage.json")
    assert len(encoder.fit_transform(people[["age", "sex", "zip", "stays"]])) == PEOPLE


@pytest.mark.parametrize("file", ["public/data.csv", "public/visits.csv", "private/persons.csv"])
def test_the_stored_seed_and_secret_repeat_a_table(stored, repeated, file):
    now, then = (pd.read_csv(folder / file) for folder in (repeated, stored / RELEASE))
    pd.testing.assert_frame_equal(now, then)


def test_the_report_keeps_its_keys_and_what_was_counted(stored, repeated):
    then, now = report_in(stored / RELEASE), report_in(repeated)
    assert {*keys_of(then)} - {*keys_of(now)} == set()
    assert list(differences({key: then[key] for key in COUNTED}, now)) == []


def test_a_later_release_follows_the_stored_one(stored, tmp_path):
    source = shutil.copy(stored / SOURCE, tmp_path)
    with closing(sqlite3.connect(source)) as database, database:
        database.execute("INSERT INTO patients SELECT * FROM patients LIMIT 20")
        database.execute("UPDATE patients SET id = 'new' || rowid WHERE rowid > ?", [PEOPLE])
    later = release_again(stored, None, source, previous=stored / RELEASE)
    [earlier] = later.report["series"]["earlier"]
    assert earlier["created"] == report_in(stored / RELEASE)["provenance"]["created"]
    assert len(later.data) > PEOPLE
