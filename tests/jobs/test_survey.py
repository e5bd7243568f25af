"""A survey's weight and household, through every job."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from support import MARK, QUASI, people, plan, privacy_plan

import fairveil
from fairveil.errors import InputError
from fairveil.fairness.margins import LimitScorer
from fairveil.pipeline.opening import open_source
from fairveil.pipeline.survey import carried_over
from fairveil.search.logistic import LogisticBatch

TABLE = people(240)
# Hired men were oversampled, so the sample shows a wider gap than the population has.
TABLE["w"] = np.random.default_rng(1).integers(20, 60, 240) * np.where(
    (TABLE.sex == "M") & (TABLE.hired == "no"), 4, 1
)
TABLE["home"] = [f"{MARK}-{row // 3}" for row in range(240)]
WEIGHTED = {"survey_weight": "w"}
LINKED = WEIGHTED | {"household": "home", "keep": ["visits", "home"]}


def untargeted(columns=WEIGHTED, **changes):
    return plan(target=None, fairness=None, columns=columns, **changes)


def rates(table, weights):
    hired = (table.hired == "yes") * table[weights]
    return hired.groupby(table.sex).sum() / table[weights].groupby(table.sex).sum()


def failed(report):
    return {check["code"] for check in report["checks"] if not check["passed"]}


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    out = tmp_path_factory.mktemp("survey") / "out"
    return fairveil.release(TABLE, plan(columns=LINKED), out=out, seed=0), out


@pytest.mark.parametrize("method", ["mondrian", "microaggregation"])
@pytest.mark.parametrize("person", [{}, {"person": "home"}])
def test_each_row_has_its_classes_mean_weight(method, person):
    keys = untargeted(WEIGHTED | person, privacy={"method": method, "k": 5})
    released = fairveil.release(TABLE, keys, seed=0)
    data = released.data.assign(own=TABLE.w[released.key.source_row - 1].to_numpy())
    means = data.groupby(QUASI, observed=True).own.transform("mean")
    assert data.w.to_numpy() == pytest.approx(means.to_numpy())


def test_suppressed_weight_stays_in_its_group():
    table = TABLE.assign(zip=[f"9{row:04}" if row < 8 else z for row, z in enumerate(TABLE.zip)])
    keys = untargeted(privacy={"method": "bands", "k": 5, "suppression": 0.1})
    released = fairveil.release(table, keys, seed=0)
    assert released.report["rows"]["suppressed"] >= 8
    totals = released.data.groupby("sex", observed=True).w.sum().to_dict()
    assert totals == pytest.approx(table.groupby("sex").w.sum().to_dict())


def test_the_weight_of_a_lost_group_goes_to_everyone():
    weights, strata = np.array([1.0, 3, 4, 2, 10]), np.array([0, 0, 0, 1, 2])
    assert carried_over(weights, np.array([0, 1, 3]), strata).tolist() == [4, 12, 4]


def test_reweighing_evens_out_the_population(full):
    data, report = full[0].data, full[0].report
    assert pytest.approx(rates(data, "weight").M) == rates(data, "weight").F
    assert data.weight.mean() == pytest.approx(1)
    before = report["labels_before"]["metrics"]["disparate_impact"]["value"]
    assert before == pytest.approx(rates(TABLE, "w").F / rates(TABLE, "w").M)
    assert len(report["weights"]) == 4


def test_a_weight_counts_as_copies_do_in_a_models_figures():
    keys = fairveil.Plan.from_dict(plan(columns=WEIGHTED))
    source, copies = open_source(TABLE, keys), TABLE.w.to_numpy() // 20
    scores, many = np.random.default_rng(0).random(240), np.repeat(np.arange(240), copies)
    copied, at = source.take(many), np.array([0.3, 0.6])
    found = LimitScorer(source.outcomes, source.groups, {}, weights=copies * 1.0)(scores, at)
    expected = LimitScorer(copied.outcomes, copied.groups, {})(scores[many], at)
    for name, values in expected.metrics.items():
        assert found.metrics[name] == pytest.approx(values), name


def test_the_searchs_quick_model_takes_survey_weights():
    X, y = np.random.default_rng(0).normal(size=(240, 2)), (TABLE.hired == "yes").to_numpy(int)
    weights = TABLE.w.to_numpy() / TABLE.w.mean()
    batch = LogisticBatch(X, y, np.ones((1, 2)), weights)
    expected = LogisticRegression(tol=1e-9).fit(batch.scaler.transform(X), y, weights)
    assert batch.start[:2] == pytest.approx(expected.coef_[0], abs=1e-3)


def test_the_recipients_model_is_trained_and_judged_on_the_population():
    # In the sample, the sign of x is right 3 times in 4. In the population it is mostly wrong.
    x, flipped = np.arange(400) % 2, np.arange(400) % 8 < 2
    table = pd.DataFrame({"x": x, "y": x ^ flipped, "w": np.where(flipped, 27, 1)})
    keys = {"columns": {"keep": ["x"]} | WEIGHTED, "target": {"column": "y", "favorable": [1]}}
    report = fairveil.release(table, keys | {"attacks": {"run": []}}, seed=0).report
    assert report["metrics"]["accuracy"]["value"] == pytest.approx(0.9)


def test_a_regression_on_the_public_file_is_the_reports(tmp_path, monkeypatch):
    import statsmodels.api as sm

    analyses = {"use": {"outcome": "visits", "on": ["age"], "model": "linear"}}
    keys = untargeted(LINKED, analyses=analyses)
    report = fairveil.release(TABLE, keys, out=tmp_path / "out", seed=0).report
    assert report["marginals"]["columns"] == ["age", "sex", "zip", "diagnosis", "visits"]
    monkeypatch.chdir(tmp_path / "out/public")
    names, card = {}, Path("README.md").read_text().partition("## Plain values")[2]
    exec(re.search("```python\n(.*?)```", card, re.S)[1], names)
    (term,) = report["analyses"]["use"]["terms"]
    for side, table in (("original", TABLE), ("released", names["table"])):
        table = table[["visits", "age", "w"]].astype(float)
        fit = sm.WLS(table.visits, sm.add_constant(table.age), table.w).fit(cov_type="HC1")
        found = [term[side][end] for end in ("value", "low", "high")]
        assert found == pytest.approx([fit.params.age, *fit.conf_int().loc["age"]])


def test_the_census_excerpt_keeps_its_pairs_and_totals(real_data):
    found = fairveil.dataset("acs")
    released = fairveil.release(found.table, found.plan.changed(attacks={"run": []}), seed=0)
    assert released.report["metrics"]["marginal_score"]["value"] >= 980
    totals = [
        t.groupby(t.SEX.astype(int)).PWGTP.sum().tolist() for t in (released.data, found.table)
    ]
    assert totals[0] == pytest.approx(totals[1], rel=0.01)


def test_households_are_recoded_and_draw_a_caution(full):
    released, out = full
    real = TABLE.home[released.key.source_row - 1].to_numpy()
    assert released.data.groupby(real).home.nunique().eq(1).all()
    assert released.data.home.nunique() == 80
    assert not any(MARK + "-1" in file.read_text() for file in (out / "public").iterdir())
    cells = released.data[QUASI].astype(str).agg("|".join, axis=1)
    together = cells.groupby(released.data.home).agg(lambda rows: " ".join(sorted(rows)))
    unique = released.report["verification"]["unique_households"]
    assert unique == pytest.approx((~together.duplicated(keep=False)).mean())
    assert {"unique_households"} == {"unique_households", "identifier", "repeated_people"} & {
        one["code"] for one in released.report["cautions"]
    }


def test_households_that_look_alike_draw_none_and_a_withheld_one_is_measured():
    table = pd.DataFrame({"age": [30, 5] * 6, "home": np.arange(12) // 2})
    keys = {"privacy": {"method": "mondrian", "k": 6}, "attacks": {"run": []}}
    for keep in ([], ["home"]):
        columns = {"quasi": ["age"], "household": "home", "keep": keep}
        released = fairveil.release(table, keys | {"columns": columns}, seed=0)
        assert list(released.data) == ["age", *keep]
        assert "unique_households" not in str(released.report["cautions"])
        found = released.report["verification"]["sample_risk"]
        assert found["household_max"] == pytest.approx(1 - (5 / 6) ** 2)


def test_the_card_explains_both_and_its_code_uses_neither_as_an_input(full, monkeypatch):
    monkeypatch.chdir(full[1] / "public")
    card, names = (full[1] / "public/README.md").read_text(), {}
    assert "`w` is the survey weight" in card
    assert "already includes `w`" in card
    exec(re.search("## Load and train.*?```python\n(.*?)```", card, re.S)[1], names)
    assert names["inputs"] == ["age", "sex", "zip", "diagnosis", "visits"]
    assert "Benedetti and Franconi" in (full[1] / "private/report.html").read_text()


def test_verify_catches_each_wrong_weight_and_code(full):
    (released, out), keys = full, plan(columns=LINKED)
    given = {"original": TABLE, "key": released.key}
    report = fairveil.verify(out / "public/data.csv", keys, **given)
    assert report["passed"]
    assert report["sample_risk"] == released.report["verification"]["sample_risk"]
    data, own = released.data, TABLE.take(released.key.source_row - 1).reset_index(drop=True)
    for change, codes in [
        ({"w": own.w}, {"survey_weights", "weights"}),
        ({"w": data.w * 1.01}, {"weighted_totals"}),
        ({"w": data.w.mean()}, {"weighted_totals", "weights"}),
        ({"home": own.home}, {"household_codes"}),
    ]:
        assert failed(fairveil.verify(data.assign(**change), keys, **given)) == codes
    withheld = plan(columns=LINKED | {"keep": ["visits"]})
    assert failed(fairveil.verify(data, withheld)) == {"withheld_columns"}


def test_metrics_and_attack_take_the_weight_from_the_plan(full):
    found = fairveil.metrics(TABLE, plan(columns=WEIGHTED), seed=0)["metrics"]["disparate_impact"]
    assert found["value"] == pytest.approx(rates(TABLE, "w").F / rates(TABLE, "w").M)
    keys = plan(columns=LINKED, sharing={"access": "public"})
    for file, wrong in ((full[1] / "public/data.csv", False), (TABLE, True)):
        report = fairveil.attack(file, keys, original=TABLE, seed=0)
        assert ("survey_weights" in failed(report)) == wrong


def test_assess_and_tune_are_weighted(full):
    keys = plan(columns=LINKED)
    results = fairveil.assess(
        TABLE, keys, k=[5], against=[full[1] / "public/data.csv"], repeats=1, seed=0, jobs=1
    ).results
    plain = fairveil.assess(TABLE, plan(), k=[5], repeats=1, seed=0, jobs=1).results
    assert set(results.privacy) == {"none", "mondrian", "data.csv"}
    assert not results[results.privacy != "data.csv"].reset_index(drop=True).equals(plain)
    tuned = fairveil.tune(TABLE, keys, budget=3, seed=0, jobs=1)
    assert set(tuned.trials.fairness) == {"none", "reweigh", "mitiband"}
    assert tuned.trials.not_run.isna().all()


def test_a_survey_weight_may_be_called_weight():
    table, columns = TABLE.rename(columns={"w": "weight"}), {"survey_weight": "Weight"}
    data = fairveil.release(table, untargeted(columns), seed=0).data
    assert data.weight.sum() == pytest.approx(TABLE.w.sum())
    assert fairveil.verify(data, untargeted(columns))["passed"]
    with pytest.raises(InputError, match="weight_column"):
        fairveil.release(table, plan(columns=columns))


@pytest.mark.parametrize(
    ("value", "fault"),
    [(-3, "negative"), (None, "missing"), (MARK, "not a number"), (1e300, "too large")],
)
def test_a_bad_weight_names_its_key_and_row(value, fault, tmp_path):
    table = TABLE.astype({"w": object})
    table.loc[6, "w"] = value
    table.to_csv(tmp_path / "survey.csv", index=False)
    with pytest.raises(InputError, match=f"survey_weight: 'w' is {fault}.* data row 7") as error:
        fairveil.release(tmp_path / "survey.csv", untargeted(), out=tmp_path / "out")
    assert MARK not in str(error.value)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("table", "keys", "told"),
    [
        (TABLE.assign(w=0), untargeted(), "survey_weight: 'w' is 0 in every row"),
        (TABLE.drop(columns="w"), untargeted(), "survey_weight names 'w', which the table lacks"),
        (TABLE.assign(home=TABLE.home.shift()), untargeted(LINKED), "data row 1. For .* household"),
        (TABLE, untargeted({"survey_weight": "age"}), "quasi and again in survey_weight"),
        (TABLE, untargeted(WEIGHTED | {"household": "w"}), "only one of"),
        (TABLE, plan(columns={"survey_weight": "hired"}), "cannot be the target"),
        (TABLE, untargeted(analyses={"a": {"table": ["w", "sex"]}}), "'w', which is the survey"),
        (TABLE, privacy_plan(risk={"population_size": 9}), "population_size is less"),
        (TABLE, untargeted(privacy={"method": "anatomy", "l": 2}), "'anatomy'.*survey_weight"),
        (TABLE, untargeted(privacy={"method": "synthetic", "epsilon": 1.0}), "no .* survey_weight"),
        *(
            (TABLE, plan(columns=WEIGHTED, fairness={"method": name}), f"'{name}'.*survey_weight")
            for name in ("resample", "relabel", "transport")
        ),
    ],
)
def test_what_cannot_work_is_refused_by_name(table, keys, told):
    with pytest.raises(InputError, match=told):
        fairveil.release(table, keys)


def test_a_private_model_refuses_the_weight():
    with pytest.raises(InputError, match="survey_weight"):
        fairveil.assess(TABLE, plan(columns=WEIGHTED), epsilon=[1.0])


def test_an_exact_weight_singles_people_out():
    table = pd.DataFrame({"sex": ["F", "M"] * 20, "w": range(100, 140)})
    keys = {
        "columns": {"quasi": ["sex"]} | WEIGHTED,
        "privacy": {"method": "none"},
        "sharing": {"access": "public", "outsider_knows": "all"},
    }
    [found] = fairveil.verify(table, keys)["cautions"]
    assert (found["code"], found["columns"]) == ("singling_out", ["w"])
    assert not fairveil.verify(table.assign(w=[10, 20] * 20), keys)["cautions"]
