import pickle
import subprocess
import sys
from fractions import Fraction

import joblib
import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import fairveil
from fairveil.privacy import Mondrian
from fairveil.privacy.loss import information_loss

QUASI = ["number", "word", "day"]
SENSITIVE = {"illness": False, "salary": True}


def people(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, rows),
            "sex": rng.choice(["F", "M"], rows),
            "town": rng.choice(list("abcdef"), rows),
        }
    )


def all_true(released, table, names, labels=None):
    return all(
        oracle.covers(cell, value, labels)
        for name in names
        for cell, value in zip(released[name], table[name], strict=True)
    )


@settings(max_examples=200)
@given(
    oracle.tables(),
    st.integers(1, 6),
    st.sampled_from([(None, None), (None, None), (2, None), (3, None), (2, 3.0), (2, 1.5)]),
    st.sampled_from([None, 0.0, 0.1, 0.25, 0.5]),
    st.sampled_from([None, ["word"]]),
    st.booleans(),
)
def test_every_class_meets_the_criteria_and_every_cell_is_true(table, k, lc, t, protected, refine):
    l, c = lc

    def holds(part, whole, ordered):
        ratio = oracle.recursive_ratio(part, l or 1)
        near = t is None or oracle.earth_movers(part, whole, ordered) <= Fraction(str(t))
        return len(part) >= k and ratio is not None and (c is None or ratio < c) and near

    method = Mondrian(k, QUASI, sensitive=list(SENSITIVE), l=l, c=c, t=t, protected=protected)
    method.set_params(refine=refine)
    wholes = {name: [oracle.plain(value) for value in table[name]] for name in SENSITIVE}
    if not all(holds(whole, whole, SENSITIVE[name]) for name, whole in wholes.items()):
        with pytest.raises(fairveil.GuaranteeError):
            method.fit(table)
        return
    released = method.fit_transform(table)
    for name, ordered in SENSITIVE.items():
        parts, whole = oracle.sensitive_parts(released, QUASI, name)
        assert all(holds(part, whole, ordered) for part in parts)
    assert all_true(released, table, QUASI)
    pd.testing.assert_frame_equal(released[list(SENSITIVE)], table[list(SENSITIVE)])
    again = method.transform(table)
    assert refine or again.astype(object).equals(released.astype(object))
    assert all_true(again, table, QUASI)


@given(oracle.tables(min_rows=3), oracle.tables())
def test_cells_of_new_rows_are_true(table, new):
    assert all_true(Mondrian(3, QUASI).fit(table).transform(new), new, QUASI)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=8, max_size=11))
def test_a_single_cut_is_the_best_of_all_cuts(points):
    table = pd.DataFrame(points, columns=["x", "y"])
    spans = (table.max() - table.min()).replace(0, 1)

    def loss(*parts):
        return sum(len(p) * ((p.max() - p.min()) / spans).mean() for p in parts) / len(table)

    sides = [table[name] <= value for name in table for value in set(table[name])]
    cuts = [loss(table[left], table[~left]) for left in sides if 4 <= left.sum() <= len(table) - 4]
    released = Mondrian(4).fit_transform(table)
    assert oracle.ncp(table, released, ["x", "y"]) == pytest.approx(min([loss(table), *cuts]))


def test_t_allows_the_cuts_that_meet_it():
    # Li, Li and Venkatasubramanian's nine salaries: the thirds below are 0.167 from the whole.
    table = pd.DataFrame({"x": np.repeat([1, 2, 3], 3), "pay": [3, 5, 9, 6, 11, 8, 4, 7, 10]})
    assert Mondrian(3, ["x"], sensitive=["pay"], t=0.17).fit_transform(table).x.nunique() == 3
    assert Mondrian(3, ["x"], sensitive=["pay"], t=0.16).fit_transform(table).x.nunique() < 3


def test_no_class_mixes_protected_groups():
    table = people(400)
    rules = {"sex": {}, "age": {"at_least": 40}}
    released = Mondrian(25, protected=rules).fit_transform(table)
    assert (released.sex == table.sex).all()
    sides = (table.age >= 40).groupby([released[name] for name in table], observed=True)
    assert (sides.nunique() == 1).all()


def test_a_group_too_small_is_merged_and_noted():
    table = people(200)
    table.loc[:2, "sex"] = "X"
    method = Mondrian(10, protected="sex")
    released = method.fit_transform(table)
    assert min(map(len, oracle.classes(released, list(table)))) >= 10
    assert released.sex[0].startswith("{")
    assert "merge" in method.notes_[0]
    assert "X" not in method.notes_[0]


def test_a_protected_column_that_is_not_quasi_shapes_nothing():
    table = people(300)
    cut = Mondrian(5, ["age", "town"], protected="sex").fit_transform(table)
    assert cut.equals(Mondrian(5, ["age", "town"]).fit_transform(table))


TOWNS = [
    [town, side, "*"] for town, side in zip("abcdef", ["east"] * 3 + ["west"] * 3, strict=True)
]


def test_hierarchy_labels_cover_their_members():
    table = people(200)
    table.loc[:4, "town"] = None
    released = Mondrian(12, ["age", "town"], hierarchies={"town": TOWNS}).fit_transform(table)
    assert {"east", "west"} & set(released.town)
    assert set(released.town.dropna()) <= {*"abcdef", "east", "west", "*"}
    assert all_true(released, table, ["town"], {"east": "abc", "west": "def"})


@pytest.mark.parametrize(
    ("values", "label", "cell"),
    [
        (["a", "b"], "c", "{a|b}"),
        ([1991, 1992], "1990", "[1991..1992]"),
        ([1, 7], "[0..5]", "[1..7]"),
    ],
)
def test_a_label_that_would_be_misread_is_spelled_out(values, label, cell):
    other = "c" if label == "c" else 5000
    rows = [[str(value), label, "*"] for value in values] + [[str(other), "rest", "*"]]
    table = pd.DataFrame({"x": [*values, other, other]})
    assert Mondrian(2, hierarchies={"x": rows}).fit_transform(table).x[0] == cell


def test_a_label_never_hides_which_group_a_class_is_in():
    table = pd.DataFrame({"town": list("aabc")})
    rule = {"town": {"privileged": ["a"]}}
    released = Mondrian(2, hierarchies={"town": TOWNS}, protected=rule).fit_transform(table)
    assert list(released.town) == ["a", "a", "{b|c}", "{b|c}"]


def test_a_value_missing_from_the_hierarchy_is_refused_unnamed():
    with pytest.raises(fairveil.InputError, match="1 of the 2 distinct") as error:
        Mondrian(1, hierarchies={"town": TOWNS}).fit(pd.DataFrame({"town": ["a", "secret"]}))
    assert "secret" not in str(error.value)


def test_any_number_of_cores_gives_the_same_cells(monkeypatch):
    table, found = people(30_000), []
    for cores in (1, 5):
        monkeypatch.setattr(joblib, "cpu_count", lambda cores=cores: cores)
        found.append(Mondrian(5).fit_transform(table))
    assert found[0].equals(found[1])


def test_values_that_invite_peeling_need_no_recursion():
    table = pd.DataFrame({"x": 1.1 ** np.arange(5000)})
    assert Mondrian(2).fit_transform(table).x.value_counts().between(2, 3).all()


def test_it_is_a_scikit_learn_estimator():
    table = people(50).set_axis(range(100, 150))
    before = table.copy()
    method = clone(Mondrian(3, ["age"]).set_params(k=np.int64(5))).fit(table)
    released = pickle.loads(pickle.dumps(method)).transform(table)
    assert released.index.equals(table.index)
    assert released.age.value_counts().min() >= 5
    assert table.equals(before)


def test_the_kernel_imports_where_no_cache_can_be_written():
    code = (
        "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
        "from fairveil.privacy.mondrian import kernel; print(kernel.grow.stats.cache_path)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "None"


@pytest.mark.usefixtures("real_data")
def test_adult_keeps_more_than_arx():
    adult = fairveil.dataset("adult")
    table, quasi = adult.table, adult.plan.columns.quasi
    released = Mondrian(10, quasi, protected="sex").fit_transform(table)
    assert min(map(len, oracle.classes(released, quasi))) >= 10
    assert all_true(released, table, quasi)
    ours = information_loss(table, released[quasi], np.arange(len(table)), np.arange(0), [], {})
    assert ours.ncp == pytest.approx(oracle.ncp(table, released, quasi))
    assert ours.ncp <= 0.045
