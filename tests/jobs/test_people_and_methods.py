import numpy as np
import oracle
import pandas as pd
import pytest
from support import QUASI, Desk, people, plan, privacy_plan, read_text_table

import fairveil
from fairveil.fairness.metrics import measure
from fairveil.models.splits import split
from fairveil.privacy import Mondrian
from fairveil.privacy.risk import Audience, table_risk

DOMAINS = {
    "age": {"min": 18, "max": 80},
    "sex": ["F", "M"],
    "zip": ["02139", "02140", "10001", "10002"],
    "diagnosis": [f"qzx-{letter}" for letter in "abcd"],
    "visits": {"min": 0, "max": 5},
    "hired": ["YES", "NO"],
}


def stays():
    """Sixty patients with up to eight stays each, of differing diagnoses."""
    patients = people(60)
    table = patients.loc[patients.index.repeat(np.arange(60) % 8 + 1)].reset_index(drop=True)
    return table.assign(diagnosis=people(len(table), seed=1).diagnosis)


def by_person(**columns):
    return plan(columns={"person": "name", "identifiers": []} | columns, privacy={"l": 3, "t": 0.2})


def test_k_l_and_t_count_people(tmp_path):
    desk = Desk(tmp_path).put(stays(), by_person())
    desk.release()
    data, truth = desk.data, desk.truth
    assert "name" not in data
    whole = list(truth.drop_duplicates(["name", "diagnosis"]).diagnosis)
    sizes = []
    for rows in oracle.classes(data, QUASI):
        held = truth.iloc[rows].drop_duplicates(["name", "diagnosis"])
        sizes.append(held.name.nunique())
        assert held.diagnosis.nunique() >= 3
        assert oracle.earth_movers(list(held.diagnosis), whole, ordered=False) <= 0.2
    keyed, unkeyed = desk.verify().json, desk.verify(keyed=False).json
    assert (keyed["counted"], keyed["k"]) == ("people", min(sizes))
    assert min(sizes) >= 5
    assert unkeyed["counted"] == "rows"


def test_verify_fails_a_class_that_one_person_fills():
    table = pd.DataFrame({"who": list("aaabcd"), "age": [1, 1, 1, 2, 2, 2]})
    keys = {
        "columns": {"quasi": ["age"], "person": "who"},
        "privacy": {"method": "mondrian", "k": 3},
    }
    key = pd.DataFrame({"source_row": range(1, 7)})
    assert fairveil.verify(table[["age"]], keys)["passed"]
    assert not fairveil.verify(table[["age"]], keys, original=table, key=key)["passed"]


def test_a_row_of_nobody_is_refused():
    with pytest.raises(fairveil.InputError, match="whose"):
        fairveil.release(stays().replace("qzx-person-3", None), by_person())


def test_person_codes(tmp_path):
    desk = Desk(tmp_path).put(stays(), by_person(person_codes=True))
    desk.release()
    mapping = read_text_table(desk.private / "persons.csv").set_index("code").person
    assert list(mapping[desk.data.name]) == list(desk.truth.name)
    assert "qzx-person" not in desk.file.read_text()
    assert not mapping.index.is_monotonic_increasing
    series = desk.data.groupby("name")[QUASI].apply(
        lambda rows: str(sorted(rows.to_numpy().tolist()))
    )
    found = desk.verify(keyed=False).json
    assert found["linked_unique_share"] == pytest.approx((series.value_counts() == 1).sum() / 60)
    assert found["counted"] == "people"
    assert desk.verify().code == 0


def test_splits_and_intervals_go_by_person():
    person = np.arange(2000) // 10
    parts = split(np.zeros(2000, dtype=int), 0, person=person)
    assert [len(set(person[rows])) for rows in parts] == [140, 30, 30]
    outcomes, right = np.ones(2000, dtype=np.int8), person % 2 == 0
    rows, whole = (
        measure(outcomes, right, [], person=p).metrics["accuracy"] for p in (None, person)
    )
    assert (whole.high - whole.low) / (rows.high - rows.low) == pytest.approx(10**0.5, rel=0.2)


@pytest.mark.parametrize("k", [1, 7])
def test_risk_against_a_population_equals_brute_force(k):
    population = fairveil.read_table(people(900))[QUASI]
    population.loc[::17, "age"] = np.nan
    cells = Mondrian(k).fit_transform(population[:100])
    risk = table_risk(cells, QUASI, Audience(population=population, threshold=0.125))
    everyone = population.to_numpy().tolist()
    f, F = np.array(
        [
            (len(rows), sum(all(map(oracle.covers, cells.iloc[rows[0]], one)) for one in everyone))
            for rows in oracle.classes(cells, QUASI)
        ]
    ).T
    assert risk.journalist_max == 1 / F.min()
    assert risk.marketer == pytest.approx((f / F).sum() / 100)
    assert risk.share_above_threshold == f[f < 8].sum() / 100


def test_a_population_lowers_journalist_risk_and_limits_bind(tmp_path):
    people(3000, seed=5).to_csv(tmp_path / "town.csv", index=False)
    keys = plan(limits={"journalist_max": [0, 0.1]})
    desk = Desk(tmp_path).put(keys=keys)
    desk.release(code=1)
    desk.put(keys=keys | {"risk": {"population": "town.csv"}}).release("--force")
    assert next(iter(desk.report["risk_before"]["drivers"])) == "age"
    assert {one["group"] for one in desk.report["verification"]["risk"]["by_group"]} == {"F", "M"}


@pytest.mark.parametrize("method", ["bands", "microaggregation"])
def test_the_other_methods_with_a_k_release_and_verify(tmp_path, method):
    desk = Desk(tmp_path).put(keys=plan(privacy={"method": method, "k": 5, "l": 2}, attacks=None))
    desk.release()
    assert min(map(len, oracle.classes(desk.data, QUASI))) >= 5
    assert 0 < desk.report["metrics"]["ncp"]["value"] < 1
    assert desk.verify().code == 0


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_anatomy_writes_two_tables(tmp_path, format):
    desk = Desk(tmp_path).put(keys=plan(privacy={"method": "anatomy", "l": 2}, attacks=None))
    desk.release("--format", format)
    file = desk.public / f"data.{format}"
    data, second = map(fairveil.read_table, (file, file.with_stem("sensitive")))
    assert "diagnosis" not in data
    assert list(data.age.astype(str)) == list(desk.truth.age)
    truth = sorted(zip(data["class"], desk.truth.diagnosis, strict=True))
    assert list(zip(second["class"], second.diagnosis, strict=True)) == truth
    assert second.groupby("class").diagnosis.nunique().min() >= 2
    assert desk.verify(file).code == 0
    if format == "csv":
        second.assign(diagnosis="qzx-a").to_csv(file.with_stem("sensitive"), index=False)
        assert desk.verify(keyed=False).code == 1


def synthetic(**sections):
    return plan(privacy={"method": "synthetic", "epsilon": 5.0}, domains=DOMAINS, **sections)


def test_a_synthetic_release_has_no_key_and_is_reweighed_for_free(tmp_path):
    desk = Desk(tmp_path).put(people(1500), synthetic(attacks=None))
    desk.release()
    assert not desk.key.exists()
    data = desk.data.astype({"weight": float}).query("hired != '' and sex != ''")
    rates = data.groupby("sex").apply(lambda g: np.average(g.hired == "YES", weights=g.weight))
    assert pytest.approx(rates.M) == rates.F
    assert desk.report["budget"]
    assert desk.report["attacks"]["attribute_inference"]["not_run"]
    assert desk.report["attacks"]["membership"]["risk"]["value"] is not None
    assert "'yes'" not in (desk.public / "README.md").read_text()


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"limits": {"accuracy": [0, 1]}}, "Remove \\[limits\\]"),
        ({"fairness": {"method": "mitiband"}}, "outside ε"),
        ({"columns": {"person": "name", "person_codes": True}}, "Person codes"),
    ],
)
def test_a_plan_that_would_leak_around_epsilon_is_refused(sections, cause):
    with pytest.raises(fairveil.InputError, match=cause):
        fairveil.release(people(), synthetic(**sections))
    with pytest.raises(fairveil.InputError, match="ε"):
        fairveil.tune(people(), synthetic())


def test_synthetic_needs_domains():
    with pytest.raises(fairveil.InputError, match="domain"):
        fairveil.release(people(), privacy_plan(privacy={"method": "synthetic", "epsilon": 1.0}))


def test_assess_compares_methods():
    methods = ["mondrian", "bands", "microaggregation"]
    results = fairveil.assess(people(300), plan(), k=[5], privacy=methods, repeats=1).results
    assert set(results.query("metric == 'ncp'").privacy) == set(methods)


@pytest.mark.usefixtures("real_data")
def test_diabetes_at_eleven_patients():
    found = fairveil.dataset("diabetes")
    plan = found.plan.changed(target=None, fairness=None, attacks={"run": []})
    result = fairveil.release(found.table, plan, seed=0)
    truth = found.table.take(result.key.source_row - 1).reset_index(drop=True)
    cells = [result.data[name] for name in plan.columns.quasi]
    classes = truth.groupby(cells, dropna=False, observed=True)
    assert len(truth) == 101_766
    assert classes.patient_nbr.nunique().min() >= 11
    assert classes.diag_1.nunique(dropna=False).min() >= 3


def test_attack_takes_a_synthetic_release(tmp_path):
    desk = Desk(tmp_path).put(people(400), synthetic())
    desk.release()
    asked = synthetic(attacks={"run": ["attribute_inference", "membership"]})
    found = fairveil.attack(
        desk.file, asked, original=desk.table, control=people(400, seed=1), seed=0
    )
    assert "synthetic" in found["attribute_inference"]["not_run"]
    assert found["membership"]["risk"]["value"] < 0.3
