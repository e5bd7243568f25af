"""`[analyses]`, against statsmodels on the public file and against worked examples."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import fairveil
from fairveil.estimates import Estimate
from fairveil.plan.analyses import Analysis
from fairveil.utility.analyses import change_of, compare, overlap
from fairveil.utility.rows import Rows

GAP = {"outcome": "pay", "on": ["sex", "age", "job"], "log": True}
ODDS = {"outcome": "union", "on": ["sex", "age"], "model": "logistic"}
PLAN = {
    "columns": {"quasi": ["age", "sex", "job", "hired"], "keep": ["pay", "union"]},
    "privacy": {"method": "mondrian", "k": 5},
    "attacks": {"run": []},
    "analyses": {"gap": GAP, "odds": ODDS, "jobs": {"table": ["sex", "job"]}},
}


def people(rows=1500, seed=0):
    random = np.random.default_rng(seed)
    male, age = random.random(rows) < 0.4, random.integers(20, 65, rows)
    job = random.choice(["clerk", "cook", "nurse", "pilot"], rows, p=[0.5, 0.3, 0.19, 0.01])
    job[male & (random.random(rows) < 0.3)] = "cook"
    return pd.DataFrame(
        {
            "age": age,
            "sex": np.where(male, "M", "F"),
            "job": job,
            "hired": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(900, size=rows), "D"),
            "pay": np.exp(10 + 0.25 * male + 0.01 * age + random.normal(0, 0.3, rows)).round(),
            "union": np.where(random.logistic(size=rows) + male > 0.5, "yes", "no"),
        }
    )


def terms(found):
    return {(term.column, term.level): term for term in found.terms}


def analysed(keys, original, released=None, **about):
    sides = (Rows(one, **about) for one in (original, original if released is None else released))
    return compare({"it": Analysis(**keys)}, *sides)["it"]


def code(card, language):
    return re.search(rf"## Plain values.*?```{language}\n(.*?)\n```", card, re.S)[1]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysed")
    report = fairveil.release(people(), PLAN, out=folder / "out", seed=0).report
    return report, folder / "out/public"


def test_statsmodels_on_the_public_file_gives_the_reported_terms(released, monkeypatch):
    report, public = released
    monkeypatch.chdir(public)
    exec(code((public / "README.md").read_text(), "python"), scope := {})
    table = scope["table"].assign(union=scope["table"]["union"].eq("yes") * 1)
    assert table["job"].eq("(several)").any()
    assert table["hired"].notna().all()
    sex, job = "C(sex, Treatment('F'))", "C(job, Treatment('clerk'))"
    theirs = {
        "gap": smf.ols(f"np.log(pay) ~ {sex} + age + {job}", table).fit(),
        "odds": smf.logit(f"union ~ {sex} + age", table).fit(disp=0),
    }
    for name, fitted in theirs.items():
        ours = [
            one for one in report["analyses"][name]["terms"] if one["released"]["reason"] is None
        ]
        assert len(ours) >= 2
        for term in ours:
            key = {"sex": sex, "job": job}.get(term["column"], "age")
            key += f"[T.{term['level']}]" if term["level"] else ""
            found = [term["released"][end] for end in ("value", "low", "high")]
            assert found == pytest.approx(
                [fitted.params[key], *fitted.conf_int().loc[key]], rel=1e-5
            )


def test_the_card_gives_a_label_its_midpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bands = [f"{age};{'young' if age < 40 else '-old'};*" for age in range(20, 65)]
    (tmp_path / "age.csv").write_text("\n".join(bands))
    columns = {"quasi": ["age"], "keep": ["pay"], "hierarchies": {"age": "age.csv"}}
    fairveil.release(people(100), PLAN | {"columns": columns, "analyses": {}}, out="out", seed=0)
    monkeypatch.chdir("out/public")
    exec(code((tmp_path / "out/public/README.md").read_text(), "python"), scope := {})
    assert set(scope["table"]["age"]) <= {29.5, *range(20, 65)}
    assert {29.5, 52} <= set(scope["table"]["age"])


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs Rscript on the path")
def test_r_reads_the_same_values(released):
    report, public = released
    fit = 'cat(coef(lm(log(pay) ~ sex + age + job, table))[["age"]], anyNA(table$hired))'
    script = f"{code((public / 'README.md').read_text(), 'r')}\n{fit}"
    slope, lost = subprocess.check_output(
        ["Rscript", "-"], input=script, cwd=public, text=True
    ).split()
    (age,) = (one for one in report["analyses"]["gap"]["terms"] if one["column"] == "age")
    assert (float(slope), lost) == (pytest.approx(age["released"]["value"], rel=1e-5), "FALSE")


def test_a_mild_release_loses_no_finding(released):
    report = released[0]
    assert "finding_lost" not in [one["code"] for one in report["cautions"]]
    assert 0.6 < report["metrics"]["interval_overlap"]["value"] < 1
    assert "Each term, before and after" in report.to_html()


def test_an_erased_gap_is_a_caution_and_refuses_with_a_context():
    plan = PLAN | {"protected": {"sex": {}}, "fairness": {"method": "repair"}}
    plan |= {"target": {"column": "union", "favorable": ["yes"]}}
    plan |= {"sharing": {"access": "controlled", "attempt": 0.1}}
    with pytest.raises(fairveil.GuaranteeError) as refusal:
        fairveil.release(people(), plan, seed=0)
    lost = [one for one in refusal.value.report["cautions"] if one["code"] == "finding_lost"]
    assert "the finding on sex = M vanishes" in lost[0]["text"]


def test_a_column_that_is_all_sets_can_no_longer_be_fitted():
    found = terms(analysed(GAP, people(), people().assign(sex="{F|M}")))
    assert (found["sex", "M"].change, found["sex", "M"].overlap) == ("unfitted", None)
    assert found["age", None].released.value == pytest.approx(0.01, abs=0.002)


def test_other_people_from_the_same_population_seldom_lose_a_finding():
    lost = [
        any(term.change for term in analysed(GAP, people(400, n), people(400, n + 100)).terms)
        for n in range(40)
    ]
    assert sum(lost) <= 2


@pytest.mark.parametrize("keys", [GAP | {"on": ["age"]}, ODDS | {"on": ["age"]}])
def test_weighted_and_clustered_errors_are_the_sandwich(keys):
    table, person = people(), np.arange(1500) // 3
    weights = np.random.default_rng(1).uniform(1, 9, 1500)
    (found,) = analysed(keys, table, weights=weights, person=person).terms
    X, linear = np.c_[np.ones(1500), table["age"]], "log" in keys
    y, slopes = (
        np.log(table["pay"].to_numpy()) if linear else table["union"].eq("yes").to_numpy(),
        np.zeros(2),
    )
    for _ in range(20):
        mean = X @ slopes if linear else 1 / (1 + np.exp(-X @ slopes))
        bread = np.linalg.inv(X.T * (weights * (1 if linear else mean * (1 - mean))) @ X)
        slopes += bread @ X.T @ (weights * (y - mean))
    pulls = (X.T * weights * (y - mean)).T.reshape(500, 3, 2).sum(axis=1)
    error = (bread @ pulls.T @ pulls @ bread)[1, 1] ** 0.5
    assert found.original.value == pytest.approx(slopes[1])
    assert found.original.high - found.original.value == pytest.approx(1.96 * error, rel=0.01)


def test_a_cross_table_gives_differences_of_shares():
    table = people()
    shares = pd.crosstab(table["sex"], table["job"], normalize="index")
    shuffled = table.assign(job=table["job"].sample(frac=1, random_state=0).to_numpy())
    found = {term.of: term for term in analysed({"table": ["sex", "job"]}, table, shuffled).terms}
    assert found["job = cook"].original.value == pytest.approx(-shares["cook"].diff().iloc[1])
    assert found["job = cook"].change == "vanished"


def test_collinear_terms_are_undefined_and_the_others_stand():
    table = people().assign(months=lambda t: t["age"] * 12, flat=1)
    found = terms(analysed(GAP | {"on": ["sex", "age", "months", "flat"]}, table))
    assert [term.original.value is None for term in found.values()] == [False, True, True, True]


def test_a_name_that_reads_as_code_stays_a_name():
    name = "np.exp(1) + C(x)"
    (found,) = analysed(
        {"outcome": "pay", "on": [name]}, people().rename(columns={"age": name})
    ).terms
    assert found.original.value == pytest.approx(np.polyfit(people()["age"], people()["pay"], 1)[0])


def test_overlap_is_the_mean_share_covered():
    assert overlap(Estimate(2, 0, 4), Estimate(4, 3, 5)) == pytest.approx((1 / 4 + 1 / 2) / 2)
    assert overlap(Estimate(2, 0, 4), Estimate(6, 5, 7)) == 0


@pytest.mark.parametrize(
    ("old", "new", "error", "change"),
    [
        (10, 8, 1, None),
        (10, -5, 1, "reversed"),
        (10, 1, 1, "vanished"),
        (40, 5, 1, "vanished"),
        (10, 9, 6, "vanished"),
        (3.6, 1.8, 1, None),
        (0.5, 6, 1, "appeared"),
        (1.9, 3.6, 1, None),
    ],
)
def test_only_a_clear_change_counts(old, new, error, change):
    before, after = (Estimate(v, v - 1.96 * e, v + 1.96 * e) for v, e in ((old, 1), (new, error)))
    assert change_of(before, after, 3.3) == change


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"outcome": "pay", "on": ["name"]},
            r"\[analyses\] bad names 'name', which the plan does not",
        ),
        ({"outcome": "job", "on": ["age"]}, r"\[analyses\] bad: 'job' holds no numbers"),
        (ODDS | {"outcome": "job"}, "needs two values, and 'job' has 4"),
        ({"outcome": "pay"}, "give an outcome and the columns"),
        ({"table": ["sex"]}, "two columns"),
        (GAP | {"table": ["sex", "job"]}, "keep one"),
        (ODDS | {"log": True}, "log is for a linear model"),
        ({"outcome": "pay", "on": ["PAY"]}, "named twice"),
    ],
)
def test_a_bad_analysis_is_refused_by_name(keys, message):
    with pytest.raises(fairveil.InputError, match=message):
        fairveil.release(people(200), PLAN | {"analyses": {"bad": keys}})


def test_no_value_of_a_few_people_is_named():
    table = people(300).assign(
        who=np.arange(300) // 6, ward=lambda t: "ward-" + t["who"].astype(str)
    )
    columns = {"quasi": ["age"], "keep": ["pay", "ward"], "person": "who"}
    analyses = {"a": {"outcome": "pay", "on": ["age", "ward"]}, "b": {"table": ["ward", "pay"]}}
    report = fairveil.release(
        table, PLAN | {"columns": columns, "analyses": analyses}, seed=0
    ).report
    assert [term["column"] for term in report["analyses"]["a"]["terms"]] == ["age"]
    assert "ward-" not in report.to_json() + report.to_html()


def test_the_first_fit_of_a_process_shows_no_warning_of_statsmodels(tmp_path):
    people(100).assign(id=range(100)).to_csv(file := tmp_path / "people.csv", index=False)
    keys = PLAN | {"columns": PLAN["columns"] | {"person": "id"}, "analyses": {"odds": ODDS}}
    script = f"import fairveil; fairveil.release({str(file)!r}, {keys!r}, seed=0)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
