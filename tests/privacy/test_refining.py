"""`refine` and `importance`."""

import joblib
import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import people, privacy_plan

import fairveil
from fairveil import InputError
from fairveil.privacy import Bands, Microaggregation, Mondrian
from fairveil.privacy.loss import information_loss
from fairveil.privacy.mondrian import refining

QUASI = ["age", "sex", "town", "pay"]
TOWNS = [[town, f"side {number % 3}", "*"] for number, town in enumerate("abcdef")]


def table_of(rows, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": random.integers(18, 90, rows),
            "sex": random.choice(["F", "M"], rows),
            "town": random.choice(list("abcdef"), rows),
            "pay": np.where(random.random(rows) < 0.1, np.nan, random.integers(0, 50, rows)),
            "who": random.integers(0, rows // 2, rows),
        }
    )


TABLE = table_of(600)


def ncp(table, cells, quasi):
    """Read from the cells' text. The oracle's own takes no missing value."""
    rows = table.index.get_indexer(cells.index)
    return information_loss(table, cells[quasi], rows, rows[:0], [], {}).ncp


@given(oracle.tables(min_rows=6), st.integers(2, 5))
def test_it_never_loses_more(table, k):
    quasi = ["number", "word", "day"]
    plain, refined = (
        ncp(table, Mondrian(k, quasi, refine=refine).fit_transform(table), quasi)
        for refine in (False, True)
    )
    assert refined <= plain + 1e-9


def test_it_loses_a_tenth_less_with_many_values_too():
    table = TABLE.assign(town=np.random.default_rng(1).integers(0, 100, 600).astype(str))
    plain, refined = (
        ncp(table, Mondrian(5, QUASI, refine=refine).fit_transform(table), QUASI)
        for refine in (False, True)
    )
    assert refined < 0.9 * plain


def test_people_groups_and_hierarchies_hold():
    options = {"person": "who", "protected": ["sex"], "hierarchies": {"town": TOWNS}}
    method = Mondrian(5, QUASI, refine=True, **options)
    cells = method.fit_transform(TABLE)
    assert not cells.equals(Mondrian(5, QUASI, **options).fit_transform(TABLE))
    assert cells.groupby(QUASI, dropna=False, observed=True)["who"].nunique().min() >= 5
    assert set(cells["sex"]) == {"F", "M"}
    sides = {label: [row[0] for row in TOWNS if row[1] == label] for _, label, _ in TOWNS}
    assert set(cells["town"]) <= {*"abcdef*", *sides}
    for name in QUASI:
        assert all(map(oracle.covers, cells[name], TABLE[name], [sides] * len(TABLE)))


def test_any_number_of_cores_gives_the_same_classes(monkeypatch):
    monkeypatch.setattr(refining, "_STRETCH", 20)
    found = []
    for cores in (1, 4):
        monkeypatch.setattr(joblib, "cpu_count", lambda cores=cores: cores)
        found.append(Mondrian(5, QUASI, refine=True).fit_transform(TABLE))
    assert found[0].equals(found[1])


def test_transform_gives_true_cells_and_a_fitted_row_a_whole_class():
    method, new = Mondrian(5, QUASI, refine=True), table_of(200, seed=1)
    classes = set(map(tuple, method.fit_transform(TABLE)[QUASI].astype(str).to_numpy().tolist()))
    assert (
        set(map(tuple, method.transform(TABLE)[QUASI].astype(str).to_numpy().tolist())) <= classes
    )
    cells = method.transform(new)
    assert all(all(map(oracle.covers, cells[name], new[name])) for name in QUASI)
    means = Microaggregation(5, QUASI, refine=True).fit(TABLE)
    assert set(means.transform(new)["age"]) <= set(means.centers_["age"])
    assert means.fit_transform(TABLE).groupby(QUASI, dropna=False).size().min() >= 5


def test_a_population_is_shared_among_the_classes_that_cover_it(tmp_path):
    pd.DataFrame({"age": [30] * 6 + [35] * 12 + [40] * 6}).to_csv(tmp_path / "all.csv", index=False)
    cells = pd.DataFrame({"age": ["[30..35]"] * 2 + ["[35..40]"] * 2})
    keys = {"columns": {"quasi": ["age"]}, "risk": {"population": str(tmp_path / "all.csv")}}
    for refine, crowd in ((False, 18), (True, 12)):
        keys["privacy"] = {"method": "mondrian", "k": 2, "refine": refine}
        assert fairveil.verify(cells, keys)["risk"]["journalist_max"] == pytest.approx(1 / crowd)


@pytest.mark.parametrize(
    "method", [Mondrian(5, QUASI), Mondrian(5, QUASI, refine=True), Bands(5, QUASI)], ids=repr
)
def test_an_important_column_loses_less_and_the_others_more(method):
    def losses(importance):
        cells = method.set_params(importance=importance).fit_transform(TABLE)
        return [ncp(TABLE, cells, names) for names in (["age"], ["sex", "town", "pay"])]

    plain, weighted = losses(None), losses({"age": 10})
    assert weighted[0] < 0.7 * plain[0]
    assert weighted[1] > plain[1]
    assert losses(dict.fromkeys(QUASI, 2)) == plain


def test_a_plan_names_importance_in_any_case():
    def ages(**options):
        keys = privacy_plan(privacy=options)
        return fairveil.release(people(), keys, seed=0).report["information_loss"]["by_column"][
            "age"
        ]

    assert ages(importance={"AGE": 9}, refine=True) < ages(refine=True)


@pytest.mark.parametrize(
    ("privacy", "message"),
    [
        ({"importance": {"visits": 2}}, "'visits', which is not in quasi"),
        ({"importance": {"age": 0}}, "above 0"),
        ({"importance": {"age": "high"}}, "importance"),
        ({"refine": "yes"}, "refine"),
        ({"method": "bands", "k": 5, "refine": True}, "not an option of 'bands'"),
        ({"method": "microaggregation", "k": 5, "importance": {"age": 2}}, "not an option"),
    ],
)
def test_a_mistake_in_them_is_refused(privacy, message):
    with pytest.raises(InputError, match=message):
        fairveil.release(people(), privacy_plan(privacy=privacy))
