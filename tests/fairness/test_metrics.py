import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as peer
from scipy.stats import binomtest
from sklearn import metrics as sk

from fairveil.estimates import Estimate
from fairveil.fairness.metrics import measure
from fairveil.table.groups import as_rules, each_column


def decided(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"sex": rng.choice(["F", "M"], rows), "race": rng.choice(list("abc"), rows)}
    )
    truth = rng.random(rows) < 0.4
    chance = 0.15 + 0.5 * truth + 0.2 * (table.sex == "M") + 0.1 * (table.race == "a")
    return table, truth.astype(np.int8), (rng.random(rows) < chance).to_numpy().astype(np.int8)


def measured(table, truth, decisions, protected, weights=None):
    return measure(truth, decisions, each_column(table, as_rules(protected)), weights)


@pytest.mark.parametrize("weighted", [False, True])
def test_values_equal_fairlearns(weighted):
    table, truth, decisions = decided()
    weights = np.random.default_rng(1).random(len(table)) if weighted else None
    found = measured(table, truth, decisions, ["sex", "race"], weights)
    functions = {
        "selection_rate": peer.selection_rate,
        "true_positive_rate": peer.true_positive_rate,
        "false_positive_rate": peer.false_positive_rate,
        "precision": sk.precision_score,
        "accuracy": sk.accuracy_score,
        "balanced_accuracy": sk.balanced_accuracy_score,
    }
    for title in ("race", "sex × race"):
        frame = peer.MetricFrame(
            metrics=functions,
            y_true=truth,
            y_pred=decisions,
            sensitive_features=table[title.split(" × ")],
            sample_params={name: {"sample_weight": weights} for name in functions},
        )
        for name in functions:
            ours = [group.rates[name].value for group in found.groups[title]]
            assert ours == pytest.approx(list(frame.by_group[name]))
        between = {name: one.value for name, one in found.by_protected[title].items()}
        assert between["disparate_impact"] == pytest.approx(frame.ratio().selection_rate)
        assert between["recall_ratio"] == pytest.approx(frame.ratio().true_positive_rate)
        gaps = -frame.difference()
        assert between["statistical_parity_difference"] == pytest.approx(gaps.selection_rate)
        assert between["equal_opportunity_difference"] == pytest.approx(gaps.true_positive_rate)
    assert found.metrics["disparate_impact"] == found.by_protected[title]["disparate_impact"]
    assert found.metrics["accuracy"].value == pytest.approx(frame.overall.accuracy)


def test_the_privileged_group_is_the_base_even_where_it_fares_worse():
    table, truth, decisions = decided()
    found = measured(table, truth, decisions, {"sex": {"privileged": ["F"]}}).metrics
    rates = pd.Series(decisions).groupby([table.sex, truth]).mean()
    assert found["recall_ratio"].value == pytest.approx(rates["M", 1] / rates["F", 1])
    assert found["average_odds_difference"].value == pytest.approx((rates.M - rates.F).mean())


@pytest.mark.parametrize("levels", [None, 3, 10**9])
def test_intervals_equal_a_row_bootstrap(levels):
    table, truth, decisions = decided(3000)
    rng = np.random.default_rng(2)
    weights = np.ones(3000) if levels is None else rng.integers(1, levels + 1, 3000) ** 2.0
    female, draws = (table.sex == "F").to_numpy(), []
    for _ in range(1000):
        copies = np.bincount(rng.integers(0, 3000, 3000), minlength=3000) * weights
        rates = [np.average(decisions, weights=copies * side) for side in (female, ~female)]
        draws.append(rates[0] / rates[1])
    found = measured(table, truth, decisions, "sex", weights if levels else None)
    ours = found.metrics["disparate_impact"]
    assert [ours.low, ours.high] == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.015)


def test_one_undefined_metric_does_not_sink_the_others():
    table = pd.DataFrame({"sex": list("FFMM")})
    found = measured(table, np.int8([0, 0, 1, 0]), np.int8([0, 0, 1, 1]), "sex")
    assert found.metrics["recall_ratio"].value is None
    assert "no favorable outcome" in found.metrics["recall_ratio"].reason
    assert found.metrics["disparate_impact"].value == 0
    assert found.groups["sex"][0].too_small
    assert found.groups["sex"][0].rates["selection_rate"].high > 0.5
    nobody = measured(table, np.int8([0, 1, 1, 0]), np.int8([0, 0, 0, 0]), "sex").metrics
    assert nobody["disparate_impact"].value is None
    assert nobody["statistical_parity_difference"].value == 0


def test_small_intersections_and_missing_groups_are_shown_and_not_judged():
    cells = {("F", "a"): 100, ("F", "b"): 4, ("M", "a"): 100, ("M", "b"): 100, (None, "a"): 2}
    table = pd.DataFrame([key for key, n in cells.items() for _ in range(n)], columns=["s", "r"])
    labels = np.resize(np.int8([0, 1]), len(table))
    labels[100:104] = labels[-2:] = 0
    found = measured(table, labels, None, ["s", "r"])
    assert found.about == "labels"
    assert found.by_protected["s × r"]["disparate_impact"].value == 1
    assert found.metrics["disparate_impact"].value > 0.9
    assert len(found.groups["s × r"]) == 5


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_wilsons_interval_matches_scipys(hits):
    ours, theirs = (
        Estimate.wilson(hits / 20, 20),
        binomtest(hits, 20).proportion_ci(method="wilson"),
    )
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=1e-5)
