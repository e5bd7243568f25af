import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB
from support import people, plan

import fairveil
from fairveil.models.classifiers import THRESHOLDS, balanced_threshold
from fairveil.models.splits import split


def test_the_threshold_is_the_best_of_all_steps():
    rng = np.random.default_rng(0)
    predicted = (rng.random(500) ** 3).round(2)
    outcomes = (rng.random(500) < predicted).astype(np.int8)
    best = max(balanced_accuracy_score(outcomes, predicted >= step) for step in THRESHOLDS)
    chosen = balanced_threshold(predicted, outcomes)
    assert balanced_accuracy_score(outcomes, predicted >= chosen) == best


def test_a_split_holds_each_row_once_and_each_stratum_in_proportion():
    strata = np.repeat([0, 1], [960, 40])
    parts = split(strata, seed=1)
    assert sorted(np.concatenate(parts)) == list(range(1000))
    assert [np.bincount(strata[rows]).tolist() for rows in parts] == [[672, 28], [144, 6], [144, 6]]


@pytest.mark.parametrize(
    ("estimator", "message"), [("logit", "'logistic'"), (GaussianNB, "instance"), (3, "instance")]
)
def test_an_unknown_estimator_is_bad_input(estimator, message):
    with pytest.raises(fairveil.InputError, match=message):
        fairveil.assess(people(), plan(), k=[5], estimator=estimator, repeats=1)
