import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

from fairveil.fairness import Transport


def town(rows=4000, seed=0):
    """`a` and `b` tell the group only together, `pay` by its level, and `luck` not at all."""
    rng = np.random.default_rng(seed)
    minority = rng.random(rows) < 0.3
    a = rng.integers(2, size=rows)
    pay = rng.normal(50 - 10 * minority, 10)
    return pd.DataFrame(
        {
            "group": np.where(minority, "few", "many"),
            "a": a,
            "b": a ^ minority,
            "pay": pay,
            "luck": pd.Categorical(rng.choice(list("xyz"), rows)),
            "hired": pay + rng.normal(0, 5, rows) > 50,
        }
    )


def error(table):
    model = HistGradientBoostingClassifier(class_weight="balanced", max_iter=30, random_state=0)
    cells = table[["a", "b", "pay", "luck"]]
    return 1 - cross_val_score(model, cells, table.group, cv=3, scoring="balanced_accuracy").mean()


TOWN = town()


@pytest.fixture(scope="module")
def fitted():
    method = Transport("group", "hired", random_state=0)
    return method, method.fit_transform(TOWN)


def test_it_hides_a_leak_that_needs_two_columns(fitted):
    method, moved = fitted
    assert error(TOWN) < 0.05
    assert error(moved) == pytest.approx(0.5, abs=0.05)
    assert error(method.transform(town(seed=1))) == pytest.approx(0.5, abs=0.06)


def test_it_changes_little_that_it_need_not(fitted):
    _, moved = fitted
    few, changed = TOWN.group == "few", moved != TOWN
    assert not changed.loc[~few, ["a", "b", "luck"]].to_numpy().any()
    assert changed.luck[few].mean() < 0.2
    assert (moved.pay - TOWN.pay)[~few].abs().mean() < 0.1
    assert moved.pay[few].corr(TOWN.pay[few]) > 0.8


def test_the_mixture_shares_the_changes():
    moved = Transport("group", destination="mixture", random_state=0).fit_transform(TOWN)
    flipped = (moved.a ^ moved.b) != (TOWN.a ^ TOWN.b)
    assert list(flipped.groupby(TOWN.group).mean()) == pytest.approx([0.7, 0.3], abs=0.05)


def test_protection_rises_with_strength():
    errors = [
        error(Transport("group", strength=strength, random_state=0).fit_transform(TOWN))
        for strength in (0.3, 0.6, 0.9)
    ]
    assert errors[0] > 0.1
    assert min(np.diff(errors)) > 0.1
