import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from fairveil.errors import InputError
from fairveil.plan.sections import Target
from fairveil.privacy.synthetic import Synthetic

DOMAINS = {
    "gain": {"min": 0, "max": 99_999},
    "rate": {"min": 0.0, "max": 1.0},
    "day": {"min": "2020-01-01", "max": "2020-12-31"},
    "ward": ["west", "east", "unused"],
    "sick": [False, True],
}
DTYPES = ["Int64", "float64", "datetime64[us]", "category", "category"]


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 20_000
    rate = rng.random(n)
    return pd.DataFrame(
        {
            "gain": rng.choice([0, 5000, 99_999], n, p=[0.8, 0.15, 0.05]),
            "rate": rate,
            "day": pd.Timestamp("2020-03-01") + pd.to_timedelta(rng.integers(0, 60, n), "D"),
            "ward": rng.choice(["east", "west", None], n),
            "sick": rate >= 0.333,
        },
        index=np.arange(n) + 7,
    )


@pytest.fixture(scope="module")
def fitted(table):
    return Synthetic(10, domains=DOMAINS, target=Target(column="rate", at_least=0.333)).fit(table)


def test_spikes_holes_and_dates_survive(table, fitted):
    made = fitted.transform(table)
    assert isinstance(made.index, pd.RangeIndex)
    assert len(made) == pytest.approx(len(table), abs=50)
    assert (made["gain"] == 0).mean() == pytest.approx(0.8, abs=0.02)
    assert (made["gain"] == 99_999).mean() == pytest.approx(0.05, abs=0.01)
    assert made["ward"].isna().mean() == pytest.approx(1 / 3, abs=0.02)
    assert made["day"].between("2020-02-25", "2020-05-05").mean() > 0.98
    assert made["day"].dt.normalize().equals(made["day"])
    assert fitted.notes_ == []


def test_no_level_straddles_the_targets_threshold(fitted):
    made = fitted.sample(20_000)
    assert ((made["rate"] >= 0.333) == made["sick"].astype(bool)).mean() > 0.995


def test_a_relation_among_three_columns_survives():
    a, b = np.random.default_rng(0).random((2, 20_000)) < [[0.5], [0.3]]
    real = pd.DataFrame({"a": a, "b": b, "c": a ^ b})
    made = Synthetic(5, domains=dict.fromkeys("abc", (False, True))).fit_transform(real)
    assert ((made["a"] != made["b"]) == made["c"].astype(bool)).mean() > 0.98


@pytest.mark.parametrize("cells", [[], [None] * 3, ["secret", 1e300, -np.inf, 0.5, True]])
def test_no_value_changes_the_form_or_causes_an_error(cells):
    odd = pd.DataFrame(dict.fromkeys(DOMAINS, pd.Series(cells, dtype=object)))
    made = Synthetic(1, domains=DOMAINS, rows=500).fit_transform(odd)
    assert made.shape == (500, 5)
    assert [str(dtype) for dtype in made.dtypes] == DTYPES
    assert list(made["ward"].cat.categories) == DOMAINS["ward"]
    assert made["gain"].dropna().between(0, 99_999).all()
    assert made["rate"].dropna().between(0, 1).all()


@pytest.mark.parametrize(("epsilon", "delta"), [(1e-6, 1e-100), (1e-6, 0.01), (100, 0.01)])
def test_the_ends_of_the_budgets_range(table, epsilon, delta):
    options = {"person": "id", "rows_per_person": 1000, "rows": 5}
    model = Synthetic(epsilon, delta, domains=DOMAINS, **options)
    assert list(model.fit_transform(table.assign(id=1))) == list(DOMAINS)
    assert list(model.get_feature_names_out()) == list(DOMAINS)
    assert model.spent_[0] <= epsilon


def test_a_domain_that_does_not_match_is_noted(table):
    model = Synthetic(5, domains={"ward": ["north"]}).fit(table[["ward"]])
    assert model.notes_ == ["Most of 'ward' is missing, or does not match its domain."]


def test_transform_reads_no_row(table, fitted):
    twin = copy.deepcopy(fitted)
    assert fitted.transform(table).equals(twin.transform(table.head(0)))


def test_the_fitted_model_is_too_small_to_hold_the_rows(table, fitted):
    assert len(pickle.dumps(fitted)) < 4 * len(table)
    assert clone(fitted).get_params() == fitted.get_params()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"domains": {"gain": [0]}}, "'rate' has no public domain.*'day', 'ward', 'sick'"),
        ({"epsilon": 0}, "epsilon"),
        ({"epsilon": float("inf")}, "epsilon"),
        ({"delta": 0}, "delta"),
        ({"delta": "small"}, "delta"),
        ({"rows": 0}, "rows"),
        ({"rows_per_person": 2}, "needs person"),
        ({"person": "ward", "rows_per_person": 1.5}, "whole number"),
        ({"person": "who"}, "no column 'who'"),
        ({"target": "sik"}, "no column 'sik'"),
        ({"target": "ward", "person": "ward"}, "both"),
    ],
)
def test_bad_settings_are_refused(table, change, named):
    with pytest.raises(InputError, match=named):
        Synthetic(1, domains=DOMAINS).set_params(**change).fit(table)


def test_imports_are_light():
    code = (
        "import sys, fairveil.privacy.synthetic.records; assert 'sklearn' not in sys.modules;"
        "from fairveil.privacy.synthetic import Synthetic; assert 'opendp' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
