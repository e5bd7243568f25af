import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from fairveil.datasets.hospital import hospital
from fairveil.errors import InputError
from fairveil.plan import Plan


@pytest.fixture(scope="module")
def table():
    return hospital().table


def features(table):
    x = table.drop(columns=["record_number", "name", "referred", "admitted"])
    x = pd.get_dummies(x, dummy_na=True).astype(float)
    x = x.fillna(x.median()).loc[:, x.std() > 0]
    return ((x - x.mean()) / x.std()).to_numpy()


def trial(table, seed, reweigh):
    """Disparate impact and accuracy of a logistic model on a 70/15/15 split."""
    x, y = features(table), (table.referred == "yes").to_numpy()
    white = (table.ethnicity == "White").to_numpy()
    order = np.random.default_rng(seed).permutation(len(y))
    train, tune, test = np.split(order, [int(0.7 * len(y)), int(0.85 * len(y))])
    weights = np.ones(len(train))
    if reweigh:
        for group in (white[train], ~white[train]):
            for label in (y[train], ~y[train]):
                weights[group & label] = group.mean() * label.mean() / (group & label).mean()
    score = LogisticRegression().fit(x[train], y[train], weights).predict_proba(x)[:, 1]
    threshold = max(
        np.arange(0.2, 0.8, 0.01), key=lambda t: balanced_accuracy_score(y[tune], score[tune] > t)
    )
    chosen = score[test] > threshold
    return chosen[~white[test]].mean() / chosen[white[test]].mean(), (chosen == y[test]).mean()


@pytest.mark.parametrize("seed", range(3))
def test_a_model_is_unfair_until_rows_are_reweighed(table, seed):
    before, accuracy_before = trial(table, seed, reweigh=False)
    after, accuracy_after = trial(table, seed, reweigh=True)
    assert 0.35 < before < 0.7
    assert 0.8 < after < 1.25
    assert min(accuracy_before, accuracy_after) > 0.65


def test_zip_and_insurance_are_proxies_for_ethnicity(table):
    white = table.ethnicity == "White"
    for column in ("zip", "insurance"):
        shares = white.groupby(table[column]).mean()
        assert shares.max() - shares.min() > 0.3


def test_the_plan_gives_every_column_a_role(table, tmp_path):
    (tmp_path / "plan.toml").write_text(hospital(1).plan_text)
    plan = Plan.load(tmp_path / "plan.toml")
    roles = plan.columns
    named = [*roles.identifiers, *roles.quasi, *roles.sensitive, *roles.keep, plan.target.column]
    assert sorted(named) == sorted(table.columns)
    assert plan == hospital(1).plan
    assert table[roles.quasi].isna().any(axis=None)
    assert table[roles.keep].isna().any(axis=None)


def test_records_are_marked_as_made_up_and_zips_keep_their_zero(table):
    assert table.record_number.is_unique
    assert table.record_number.str.startswith("DEMO-").all()
    assert table.zip.dropna().str.fullmatch(r"0\d{4}").all()


def test_the_seed_decides_the_table():
    assert hospital(50, seed=1).table.equals(hospital(50, seed=1).table)
    assert not hospital(50, seed=1).table.equals(hospital(50, seed=2).table)


def test_no_rows_is_refused():
    with pytest.raises(InputError, match="at least 1"):
        hospital(0)
