"""People, treatments and surveys in regions, against pandas and against the one-machine verifier.

The tasks run in this process. Every person's rows are spread over the files.
"""

import json
from dataclasses import replace
from unittest import mock

import numpy as np
import oracle
import pandas as pd
import pytest
from clusters import in_small_pieces_here
from support import MARK

import fairveil
from fairveil import parallel
from fairveil.cluster import parts, sampling
from fairveil.pipeline import steps

ROWS, QUASI = 1200, ["age", "sex", "zip"]


def stays():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        {
            "patient": [f"{MARK}{number}" for number in range(300)],
            "age": rng.integers(40, 100, 300),
            "sex": rng.choice(["F", "M"], 300),
            "zip": rng.choice(["02139", "02141", "10001", "60601", "03601"], 300),
            "weight_of": rng.integers(1, 90, 300),
        }
    )
    table = people.take(rng.integers(300, size=ROWS)).reset_index(drop=True)
    came = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(700, size=ROWS), "D")
    return table.assign(
        came=came,
        left=came + pd.to_timedelta(rng.integers(1, 9, ROWS), "D"),
        illness=rng.choice([f"{MARK}-{letter}" for letter in "abcd"], ROWS),
        ward=np.where(np.arange(ROWS) == 700, "rare", rng.choice(["east", "west"], ROWS)),
        cost=rng.choice([100, 2000, 30_000], ROWS),
        well=np.where(rng.random(ROWS) < np.where(table.sex == "M", 0.7, 0.4), "yes", "no"),
    )


TABLE = stays()


def plan(columns=None, **sections):
    roles = {"quasi": QUASI, "sensitive": ["illness"], "person": "patient"} | (columns or {})
    keys = {"columns": {key: names for key, names in roles.items() if names}}
    return keys | {"privacy": {"method": "mondrian", "k": 5}, "attacks": {"run": []}} | sections


def sharing(*accepted, **keys):
    accept = dict.fromkeys(["attacks_not_run", "homogeneous", *accepted], "a test")
    return {"access": "controlled", "attempt": 0.3, "accept": accept} | keys


@pytest.fixture(autouse=True)
def _small_pieces_here(monkeypatch):
    in_small_pieces_here(monkeypatch, rows=400, sampled=300)


class Desk:
    def __init__(self, folder):
        self.source, self.out = folder / "source", folder / "out"
        self.file, self.key = self.out / "public/data.parquet", self.out / "private/key.csv"

    def put(self, table, suffix="parquet"):
        self.source.mkdir()
        for start in range(0, len(table), 400):
            write = getattr(table[start:][:400], f"to_{suffix}")
            write(self.source / f"{start:05}.{suffix}", index=False)

    def release(self, keys, table=TABLE, suffix="parquet"):
        """The written rows in the source's order."""
        self.put(table, suffix)
        fairveil.release(self.source, keys, seed=0, scheduler="here", out=self.out)
        self.report = json.loads((self.out / "private/report.json").read_text(encoding="utf-8"))
        rows = pd.read_csv(self.key).source_row - 1
        assert sorted(rows) == list(range(len(table)))
        return pd.read_parquet(self.file).set_axis(rows).sort_index().reset_index(drop=True)

    def assert_verified_alike(self, keys):
        """By one machine, which is given the original."""
        here = fairveil.verify(self.file, keys, original=self.source, key=self.key)
        assert here["passed"], here["checks"]
        assert_alike(self.report["verification"], here)


def assert_alike(there, here):
    for name in ("rows", "counted", "people", "k", "l", "t", "linked_unique_share", "unique_with"):
        assert there[name] == pytest.approx(here[name]), name
    for name in ("sensitive", "repeated_people", "identifiers"):
        assert there[name] == here[name], name
    for name in ("risk", "risk_with_all_columns", "risk_in_context", "sample_risk"):
        for key, figure in (here[name] or {}).items():
            if key not in ("drivers", "by_group"):
                assert there[name][key] == pytest.approx(figure), (name, key)


def codes_of(report, kind="cautions"):
    return {one["code"] for one in report[kind] if not one.get("passed")}


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def test_k_l_and_t_count_people_and_each_has_one_code_and_one_offset(desk):
    keys = plan(
        {"person_codes": True, "keep": ["came", "left"]},
        privacy={"method": "mondrian", "k": 5, "l": 3, "t": 0.15},
        treatments={"came": {"shift_days": 90}, "left": {"shift_days": 90}},
    )
    data = desk.release(keys, suffix="csv")
    assert "Released in 1 region" not in desk.report["notes"][0]
    found, held = desk.report["verification"], data.assign(who=TABLE.patient)
    assert found["k"] == held.groupby(QUASI).who.nunique().min() >= 5
    assert found["l"] == held.groupby(QUASI).illness.nunique().min() >= 3
    whole = held.drop_duplicates(["who", "illness"]).illness.value_counts(normalize=True)
    classes = held.drop_duplicates([*QUASI, "who", "illness"]).groupby(QUASI).illness
    gaps = classes.value_counts(normalize=True).unstack(fill_value=0) - whole
    assert found["t"] == pytest.approx(gaps.abs().sum(axis=1).max() / 2)
    assert found["t"] <= 0.15
    assert all(map(oracle.covers, data.age, TABLE.age))

    offsets = pd.concat([data.came - TABLE.came, data.left - TABLE.left]).dt.days
    assert (offsets.groupby(TABLE.patient).nunique() == 1).all()
    assert offsets.abs().between(1, 90).all()
    assert offsets.nunique() > 100
    persons = pd.read_csv(desk.out / "private/persons.csv").set_index("code").person
    assert persons.is_unique
    assert list(data.patient.map(persons)) == list(TABLE.patient)
    assert not any(MARK + "1" in str(data[name].tolist()) for name in data)
    assert "linked_rows" in codes_of(desk.report)
    desk.assert_verified_alike(keys)
    assert_alike(*(fairveil.verify(desk.file, keys, scheduler=s) for s in ("here", None)))


def test_subfolders_are_released_and_each_region_is_refined(desk):
    TABLE.to_parquet(desk.source, partition_cols=["zip", "sex"], index=False)
    losses = []
    for options in ({}, {"refine": True}):
        privacy = {"method": "mondrian", "k": 5, "importance": {"age": 3}} | options
        keys = plan({"quasi": [*QUASI, "came"]}, privacy=privacy)
        desk.report = fairveil.release(
            desk.source, keys, seed=0, scheduler="here", out=desk.out, force=True
        ).report
        losses.append(desk.report["information_loss"]["ncp"])
    assert losses[1] < losses[0]
    assert "02139" in set(pd.read_parquet(desk.file).zip)
    desk.assert_verified_alike(keys)


@pytest.mark.parametrize("fault", ["shared", "real"])
def test_a_code_that_is_not_one_persons_own_is_caught(desk, monkeypatch, fault):
    def codes(made, whose, ids, of):
        found = real_codes(made, whose, ids, of)
        wrong = ids[0] if fault == "real" else "everyone's first"
        return found.mask(whose == 0, wrong)

    real_codes = steps._codes
    monkeypatch.setattr(steps, "_codes", codes)
    with pytest.raises(fairveil.GuaranteeError) as refusal:
        desk.release(plan({"person_codes": True}))
    assert codes_of(refusal.value.report, "checks") == {"person_codes"}


def test_a_method_that_counts_rows_is_caught(desk, monkeypatch):
    def by_rows(made, whole=None):
        if whole is None:
            return deidentify(made)
        table = made.source.table.assign(patient=np.arange(len(made.table)))
        return deidentify(replace(made, source=replace(made.source, table=table)), whole)

    deidentify = steps.deidentify
    monkeypatch.setattr(steps, "deidentify", by_rows)
    with pytest.raises(fairveil.GuaranteeError) as refusal:
        desk.release(plan())
    assert codes_of(refusal.value.report, "checks") == {"k"}
    assert not desk.file.parent.exists()


def test_what_is_spoiled_in_writing_is_caught(desk, monkeypatch):
    def spoiled(table, path):
        first = np.arange(len(table)) == 0
        table = table.assign(
            patient=table.patient.astype(object).mask(first, "another"),
            came=table.came.mask(first, pd.Timestamp("1999-01-01")),
            cost=table.cost.mask(first, 7),
            weight_of=table.weight_of.mask(first, 1000),
        )
        write(table, path)

    write = parts.write_table
    monkeypatch.setattr(parts, "write_table", spoiled)
    columns = {"person_codes": True, "keep": ["came", "cost"], "survey_weight": "weight_of"}
    with pytest.raises(fairveil.GuaranteeError) as refusal:
        desk.release(plan(columns, treatments={"came": {"shift_days": 9}}))
    failed = {"person_codes", "treatment", "cells", "survey_weights", "weighted_totals"}
    assert codes_of(refusal.value.report, "checks") == failed


@pytest.mark.parametrize("person", ["patient", None])
def test_treatments_are_those_of_the_whole_table(desk, person):
    treatments = {
        "age": {"round": 5, "top": 85},
        "zip": {"prefix": 3},
        "left": {"days_since": "came"},
        "cost": {"noise": 50},
        "ward": {"pram": 0.3},
        "badge": {"pseudonym": True},
    }
    columns = {"person": person, "keep": ["left", "cost", "ward", "badge"]}
    keys, table = plan(columns, treatments=treatments), TABLE.assign(badge=TABLE.patient + "b")
    data = desk.release(keys, table)
    assert all(map(oracle.covers, data.age, (TABLE.age / 5 + 0.5).astype(int).mul(5).clip(0, 85)))
    assert list(data.left) == list((TABLE.left - TABLE.came).dt.days)
    assert (
        len(data.groupby(["badge", table.badge])) == data.badge.nunique() == table.badge.nunique()
    )
    noise = data.cost - TABLE.cost
    assert noise.std() == pytest.approx(50, rel=0.15)
    assert (noise.groupby([TABLE.patient, TABLE.cost]).nunique().max() == 1) == bool(person)
    # No two files have the same draws, and each draws the value that only one of them holds.
    assert abs(np.corrcoef(noise[:400], noise[400:800])[0, 1]) < 0.2
    assert (data.ward == "rare").groupby(np.arange(ROWS) // 400).mean().between(0.07, 0.23).all()
    package = (desk.out / "public/datapackage.json").read_text(encoding="utf-8")
    assert '"rare"' in package
    desk.assert_verified_alike(keys)
    ends = data.age.str.extractall(r"(\d+)")[0].astype(int).groupby(level=0)
    low, high = (ends.min() - 2).clip(40), (ends.max() + 2).mask(ends.max() == 85, TABLE.age.max())
    lost = desk.report["information_loss"]["by_column"]["age"]
    assert lost == pytest.approx(((high - low) / np.ptp(TABLE.age)).mean())


def test_safe_harbor_holds_in_every_part(desk):
    """One row alone is of someone old in `years`, which is a number in every other region."""
    table = TABLE.assign(years=np.where(np.arange(ROWS) == 900, 97, 50 + np.arange(ROWS) % 4))
    harbor = {"zip": ["zip"], "ages": ["age", "years"], "dates": ["came"]}
    keys = plan({"keep": ["came"], "sensitive": ["years"]}, safe_harbor=harbor)
    data = desk.release(keys, table)
    assert list(data.came) == list(TABLE.came.dt.year)
    assert list(data.years) == [str(n) if n < 90 else "90+" for n in table.years]
    assert all(map(oracle.covers, data.zip, TABLE.zip.str[:3].replace("036", "000")))
    assert data.age[TABLE.age >= 90].str.endswith("+").all()
    assert not data.age.str.contains("9[1-9]").any()
    desk.assert_verified_alike(keys)


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({"patient": MARK.upper() + "7"}, plan(), "only in case"),
        (
            {"illness": MARK.upper() + "-a"},
            plan(treatments={"illness": {"prefix": 5}}),
            "only in case",
        ),
        ({"patient": None}, plan(), r"00800.parquet.*empty in 1 rows, first in data row 312"),
        ({"weight_of": -1}, plan({"survey_weight": "weight_of"}), "is negative"),
        (
            {"age": 95},
            plan({"quasi": ["age", "sex"]}, safe_harbor={"dates": ["came"]}),
            "ages over 89",
        ),
    ],
)
def test_a_fault_in_one_row_is_found(desk, columns, keys, message):
    table = TABLE.assign(age=TABLE.age.clip(upper=80))
    for name, value in columns.items():
        table.loc[1111, name] = value
    with pytest.raises(fairveil.InputError, match=message) as refusal:
        desk.release(keys, table)
    assert MARK not in str(refusal.value).lower()
    assert not desk.out.exists()


def test_zips_that_one_file_alone_would_mend_are_refused(desk, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 100)
    zips = np.where(np.arange(ROWS) == 1111, "2139", np.where(TABLE.index < 400, "02139", "10001"))
    with pytest.raises(fairveil.InputError, match="do not write it alike"):
        desk.release(plan(safe_harbor={"zip": ["zip"], "ages": ["age"]}), TABLE.assign(zip=zips))


@pytest.mark.parametrize("person", ["patient", None])
def test_a_class_has_one_survey_weight_though_it_spans_regions(desk, tmp_path, person):
    (tree := tmp_path / "age.csv").write_text("".join(f"{age};any;*\n" for age in range(40, 100)))
    columns = {"quasi": ["age", "sex"], "hierarchies": {"age": str(tree)}, "person": person}
    keys = plan(
        columns | {"survey_weight": "weight_of"},
        privacy={"method": "mondrian", "k": 15},
        target={"column": "well", "favorable": ["yes"]},
        protected={"sex": {"privileged": ["M"]}},
        fairness={"method": "reweigh"},
    )
    data = desk.release(keys)
    means = TABLE.weight_of.groupby([data.age, data.sex]).transform("mean")
    assert list(data.weight_of) == pytest.approx(list(means))
    assert data.weight.mean() == pytest.approx(1)
    for _, group in data.groupby("sex"):
        rate = np.average(group.well == "yes", weights=group.weight)
        assert rate == pytest.approx(np.average(data.well == "yes", weights=means))
    desk.assert_verified_alike(keys)
    part = pd.read_parquet(file := next(desk.file.iterdir()))
    part.assign(weight=part.weight.mask(part.index == 9, 2 * part.weight)).to_parquet(file)
    assert codes_of(fairveil.verify(desk.file, keys, scheduler="here"), "checks") == {"weights"}


def test_sharing_is_judged_on_rows_that_the_sample_lacks(desk):
    """One row is alone in its ward, and one person, with no `person` in the plan, fills a class."""
    table = TABLE.assign(
        patient=[f"{MARK}{1 if row % 240 == 1 else row}" for row in range(ROWS)],
        age=TABLE.age.mask(TABLE.index % 240 == 1, 20),
        sex=TABLE.sex.mask(TABLE.index % 240 == 1, "F"),
        ward=np.where(TABLE.index == 700, "rare", "east"),
    )
    columns = {"quasi": ["age"], "keep": ["ward"], "person": None}
    keys = plan(columns, sharing=sharing(outsider_knows=["ward"]))
    with pytest.raises(fairveil.GuaranteeError) as there:
        desk.release(keys, table)
    with pytest.raises(fairveil.GuaranteeError) as here:
        fairveil.release(table, keys, seed=0)
    report = there.value.report
    assert codes_of(report) == codes_of(here.value.report) >= {"singling_out", "repeated_people"}
    assert report["verification"]["repeated_people"] == [{"column": "patient", "k": 1, "rows": 5}]
    assert not desk.file.parent.exists()


def test_a_withheld_group_is_guessed_from_the_written_cells(desk, monkeypatch):
    """A class of the sample spans so many ages that it hides the group. A written one does not."""
    table = pd.DataFrame({"age": np.arange(ROWS) % 40, "illness": TABLE.illness})
    keys = plan(
        {"quasi": ["age"], "person": None},
        privacy={"method": "mondrian", "k": 30},
        protected={"odd": {}},
        attacks={"run": ["attribute_inference"], "folds": 2},
    )
    desk.release(keys, table.assign(odd=np.where(table.age % 2, "a", "b")))
    assert "attribute_inference" in codes_of(desk.report)


@pytest.mark.parametrize(
    ("keys", "options", "name"),
    [
        (plan(treatments={"illness": {"rare": 5}}), {}, "illness.rare"),
        (plan(treatments={"age": {"swap": 0.1}}), {}, "age.swap"),
        (plan({"household": "ward"}), {}, "household"),
        (plan(risk={"population_size": 10**6}), {}, "population_size"),
        (
            plan(tables={"more": {"source": "a.csv", "person": "patient", "keep": ["a"]}}),
            {},
            "tables",
        ),
        (plan(), {"secret": "secret"}, "--secret"),
        (plan(), {"previous": "earlier"}, "--previous"),
    ],
)
def test_the_rest_is_refused_before_a_cluster_is_reached(desk, monkeypatch, keys, options, name):
    monkeypatch.setattr(parallel, "_connect", mock.Mock(side_effect=AssertionError))
    desk.put(TABLE[:10])
    with pytest.raises(fairveil.InputError, match=rf"{name}.* cannot run on a cluster"):
        fairveil.release(desk.source, keys, scheduler="local", out=desk.out, **options)
