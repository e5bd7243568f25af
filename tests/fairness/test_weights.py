import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairveil
from fairveil.fairness import Resampling, Reweighing


def table_of(counts):
    rows = [key for key, count in counts.items() for _ in range(count)]
    return pd.DataFrame(rows, columns=["sex", "hired"])


# The ten applicants of Kamiran and Calders (2012).
APPLICANTS = table_of({("M", "+"): 4, ("M", "-"): 1, ("F", "+"): 2, ("F", "-"): 3})


def test_the_published_weights():
    weighed = Reweighing("sex", "hired").fit_transform(APPLICANTS).drop_duplicates()
    assert list(weighed.weight) == pytest.approx([0.75, 2, 1.5, 2 / 3])


def test_labels_may_come_as_y_and_strength_is_a_power():
    full = Reweighing("sex", "hired").fit_transform(APPLICANTS).weight
    for strength in (0, 0.5):
        method = Reweighing("sex", strength=strength)
        weights = method.fit_transform(APPLICANTS[["sex"]], APPLICANTS.hired).weight
        assert list(weights) == pytest.approx(list(full**strength))


@given(st.lists(st.integers(1, 30), min_size=12, max_size=12))
def test_every_intersection_gets_the_overall_rate(counts):
    cells = pd.MultiIndex.from_product([["F", "M"], ["a", "b", None], [0, 1]], names=list("sry"))
    table = cells.repeat(counts).to_frame(index=False)
    weighed = Reweighing(["s", "r"], "y").fit_transform(table)
    for _, group in weighed.groupby(["s", "r"], dropna=False):
        assert np.average(group.y, weights=group.weight) == pytest.approx(table.y.mean())
        assert group.weight.sum() == pytest.approx(len(group))


def test_cells_that_span_groups_are_one_group():
    table = pd.DataFrame(
        {"age": ["[20..25]", "[26..30]", "[20..40]", "*"] * 3, "y": [0, 1, 0, 0, 1, 0] + [1] * 6}
    )
    weights = Reweighing({"age": {"at_least": 26}}, "y").fit(table).weights_
    assert set(weights.index) == {"privileged", "unprivileged", "(merged)"}


def test_new_rows_get_the_fitted_weights():
    table = table_of({("M", 1): 4, ("M", 0): 1, ("F", 1): 1, ("X", 1): 1, ("F", 0): 3})
    method = Reweighing({"sex": {"privileged": ["M"]}}, "hired").fit(table)
    new = pd.DataFrame({"sex": ["F", "M"], "hired": [1, None]})
    assert list(method.transform(new).weight) == pytest.approx([1.5, 1])


def test_a_group_with_one_label_is_noted():
    table = table_of({("M", 1): 4, ("M", 0): 2, ("F", 0): 3})
    for method in (Reweighing("sex", "hired"), Resampling("sex", "hired")):
        assert (method.fit_transform(table).sex == "F").sum() == 3
        assert "one outcome only" in method.notes_[0]


def test_resampling_balances_by_dropping_as_few_rows_as_it_can():
    table = table_of({("M", 1): 600, ("M", 0): 400, ("F", 1): 200, ("F", 0): 800})
    kept = Resampling("sex", "hired", random_state=0).fit_transform(table)
    assert kept.index.is_unique
    assert kept.value_counts().to_dict() == {
        ("M", 1): 267,
        ("M", 0): 400,
        ("F", 1): 200,
        ("F", 0): 300,
    }
    assert kept.equals(Resampling("sex", "hired", random_state=0).fit_transform(table))
    assert Resampling("sex", "hired", strength=0).fit_transform(table).equals(table)


@pytest.mark.usefixtures("real_data")
def test_adult_weights_equal_aif360s():
    table = fairveil.dataset("adult").table
    rows = np.random.RandomState(0).permutation(len(table))[: int(0.7 * len(table))]
    weighed = Reweighing("sex", "income").fit_transform(table.iloc[rows])
    weights = weighed.groupby(["sex", "income"], observed=True).weight.first()
    # What AIF360's Reweighing gives after its own split([0.7], shuffle=True, seed=0).
    assert list(weights.round(4)) == [0.8473, 2.2063, 1.0946, 0.7922]
