"""`[treatments]`: each against a worked answer, and through the jobs that honour them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairveil
from fairveil import InputError, Plan
from fairveil.evaluation.attacking import attack_input
from fairveil.evaluation.evaluate import evaluate
from fairveil.evaluation.holdout import Holdout
from fairveil.pipeline.opening import open_source
from fairveil.pipeline.run import run

NO_ATTACKS = {"attacks": {"run": []}}


def visits(rows=600):
    random = np.random.default_rng(0)
    admitted = np.datetime64("2020-01-01") + random.integers(0, 900, rows).astype("timedelta64[D]")
    who = random.integers(0, rows // 2, rows)
    return pd.DataFrame(
        {
            "patient": [f"P{n:04}" for n in who],
            "ssn": [f"{n + 100:03}-45-6789" for n in who],
            "age": 20 + who % 60,
            "sex": np.where(who % 2, "F", "M"),
            "salary": random.integers(10_000, 300_000, rows),
            "icd": random.choice(["E11.9", "E11.2", "I10", "J45.0", "J45.9"], rows),
            "region": random.choice(["north", "south", "east"], rows),
            "admitted": admitted,
            "left": admitted + random.integers(0, 20, rows).astype("timedelta64[D]"),
            "hired": random.choice(["yes", "no"], rows),
        }
    )


TABLE = visits()
SHIFTS = {"admitted": {"shift_days": 30}, "left": {"shift_days": 30}}
TREE = "E11.9;E11;E;*\nE11.2;E11;E;*\nI10;I1x;I-J;*\nJ45.0;J45;I-J;*\nJ45.9;J45;I-J;*\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def keys(treatments, **sections):
    columns = sections.pop("columns", {"keep": list(treatments)})
    return {"columns": columns, "treatments": treatments} | NO_ATTACKS | sections


def treated(table, treatments, seed=0, **sections):
    """The released cells, in the table's order."""
    source = open_source(pd.DataFrame(table), Plan.from_dict(keys(treatments, **sections)))
    return run(source, seed).published.sort_index()


def listed(column):
    return [None if pd.isna(cell) else cell for cell in column]


@pytest.mark.parametrize(
    ("rule", "given", "wanted"),
    [
        ({"top": 100, "bottom": 5}, [1, 50, 101, None], [5, 50, 100, None]),
        ({"round": 10}, [14, 15, -15, -4], [10, 20, -10, 0]),
        ({"round": 0.1}, [0.35, 0.29, 1.04], [0.4, 0.3, 1.0]),
        ({"round": 1000, "top": 1400}, [1450, 1399, 9000], [1400, 1000, 1400]),
        ({"prefix": 3}, ["E11.9", "I1", None], ["E11", "I1", None]),
        ({"rare": 2}, ["a", "a", "b", "c", None], ["a", "a", "(rare)", "(rare)", None]),
        ({"prefix": 1, "rare": 2}, ["ab", "ac", "b", "c"], ["a", "a", "(rare)", "(rare)"]),
        ({"top": 1}, [None, None], [None, None]),
    ],
)
def test_worked_values(rule, given, wanted):
    assert listed(treated({"x": given, "y": 1}, {"x": rule}).x) == wanted


@pytest.mark.parametrize("unit", ["year", "quarter", "month", "week"])
def test_a_unit_is_the_start_of_pandas_period(unit):
    dates = pd.Series([*pd.date_range("1965-12-20 13:00", "1972", freq="11D"), pd.NaT])
    found = treated({"x": dates, "y": 1}, {"x": {"unit": unit}}).x
    assert listed(found) == listed(dates.dt.to_period(unit[0].upper()).dt.start_time)


def test_rare_counts_people():
    table = {"id": ["p", "p", "p", "q", "r"], "job": ["a", "a", "a", "b", "b"]}
    found = treated(table, {"job": {"rare": 2}}, columns={"keep": "job", "person": "id"})
    assert list(found.job) == ["(rare)"] * 3 + ["b"] * 2


def test_days_are_counted_from_the_true_date_even_if_it_is_withheld_or_shifted():
    days, wanted = {"left": {"days_since": "Admitted"}}, (TABLE.left - TABLE.admitted).dt.days
    alone, beside = treated(TABLE, days), treated(TABLE, SHIFTS | days)
    assert list(alone) == ["left"]
    assert list(alone.left) == list(beside.left) == list(wanted)


def test_a_person_has_one_offset():
    found = treated(TABLE, SHIFTS, columns={"keep": list(SHIFTS), "person": "patient"})
    offsets = pd.concat([(found[name] - TABLE[name]).dt.days for name in SHIFTS])
    assert (offsets.groupby(TABLE.patient).nunique() == 1).all()
    assert set(offsets) <= set(range(-30, 31)) - {0}
    assert offsets.nunique() > 50


def test_draws_follow_the_seed_and_the_whole_table():
    rules = SHIFTS | {"ssn": {"pseudonym": True}, "salary": {"noise": 900}, "age": {"swap": 0.2}}
    rules |= {"region": {"pram": 0.5}}
    first = treated(TABLE, rules)
    assert first.equals(treated(TABLE, rules))
    for other in (treated(TABLE, rules, seed=1), treated(TABLE.assign(hired="no"), rules)):
        assert ((first.astype(str) != other.astype(str)).mean() > 0.5).all()


def test_noise_swaps_and_pram_have_their_stated_laws():
    rows = 20_000
    table = {"n": np.zeros(rows), "s": np.arange(rows), "p": ["a", "a", "b", "c"] * (rows // 4)}
    found = treated(table, {"n": {"noise": 0.5}, "s": {"swap": 0.01}, "p": {"pram": 0.3}})
    assert (found.n.mean(), found.n.std()) == pytest.approx((0, 0.5), abs=0.012)
    assert sorted(found.s) == list(range(rows))
    assert (found.s - table["s"]).abs().between(1, 200).all()
    matrix = pd.crosstab(pd.Series(table["p"]), found.p, normalize="index")
    assert matrix.to_numpy() == pytest.approx(0.15 + 0.55 * np.eye(3), abs=0.025)


def test_a_persons_rows_cannot_average_a_draw_away():
    rules = {"age": {"noise": 5}, "sex": {"pram": 0.4}}
    found = treated(TABLE, rules, columns={"keep": list(rules), "person": "patient"})
    assert (found.groupby(TABLE.patient).nunique() == 1).all(axis=None)
    assert (found.sex != TABLE.sex).any()


@pytest.mark.parametrize("role", ["identifiers", "keep"])
def test_pseudonyms_stand_for_an_identifier_and_draw_no_caution(role):
    table = TABLE.drop_duplicates("ssn").drop(columns="patient")
    plan = keys(
        {"SSN": {"pseudonym": True}},
        columns={"quasi": ["age"], role: ["ssn"]},
        privacy={"method": "mondrian", "k": 11},
        sharing={"access": "public", "outsider_knows": "all"},
        attacks={"run": ["singling_out", "linkage"]},
    )
    plan["sharing"]["accept"] = {"attacks_not_run": "to be quick"}
    released = fairveil.release(table, plan, seed=0)
    assert released.report["verdict"] == "ready"
    assert released.data.ssn.is_unique
    assert not released.data.ssn.isin(table.ssn).any()


def test_pseudonyms_that_link_a_persons_rows_draw_that_caution():
    for name in ("patient", "ssn"):
        plan = keys(
            {name: {"pseudonym": True}},
            columns={"quasi": ["age"], "person": "patient", "identifiers": ["ssn"]},
            privacy={"method": "mondrian", "k": 5},
        )
        released = fairveil.release(TABLE, plan, seed=0)
        assert released.data[name].nunique() == TABLE.patient.nunique()
        assert "linked_rows" in [one["code"] for one in released.report["cautions"]]


def test_a_level_leaves_the_rest_of_its_hierarchy_to_the_method():
    Path("icd.csv").write_text(TREE)
    plan = keys(
        {"icd": {"level": 1}},
        columns={"quasi": ["icd"], "hierarchies": {"icd": "icd.csv"}},
        privacy={"method": "mondrian", "k": 150},
    )
    released = fairveil.release(TABLE, plan, out="out", seed=0)
    assert set(released.data.icd) == {"E11", "I-J"}
    again = fairveil.release(TABLE, "out/private/plan.toml", seed=0)
    assert again.data.equals(released.data)


@pytest.mark.parametrize(
    ("rule", "values", "ncp"),
    [
        # 0 and 4 share a cell, and so do 6 and 14; the span is 20.
        ({"round": 10}, [0, 4, 6, 14, 20], (4 + 4 + 8 + 8) / 20 / 5),
        ({"top": 5}, [0, 5, 10], (0.5 + 0.5) / 3),
        ({"prefix": 1}, ["ab", "ac", "b", "c"], (0.5 + 0.5) / 4),
        ({"level": 1}, [0, 4, 6, 14, 20], (6 + 6 + 6 + 6 + 6) / 20 / 5),
        # Each value is swapped with its one neighbour, a fifth of the span away.
        ({"swap": 0.01}, [0, 2, 8, 10], 0.2),
    ],
)
def test_loss_is_against_the_untreated_values(rule, values, ncp):
    Path("h").write_text("0;low\n4;low\n6;low\n14;high\n20;high\n")
    columns = {"quasi": ["x"], "hierarchies": {"x": "h"} if "level" in rule else {}}
    plan = keys({"x": rule}, columns=columns, privacy={"method": "none"})
    report = fairveil.release(pd.DataFrame({"x": values}), plan, seed=0).report
    assert report["information_loss"]["ncp"] == pytest.approx(ncp)


FULL = keys(
    SHIFTS
    | {
        "ssn": {"pseudonym": True},
        "salary": {"noise": 5000, "round": 1000, "top": 250_000},
        "age": {"swap": 0.1},
        "icd": {"prefix": 3, "rare": 11},
        "region": {"pram": 0.2},
    },
    columns={
        "quasi": ["sex", "admitted"],
        "keep": ["left", "salary", "age", "icd", "region"],
        "identifiers": ["ssn"],
        "person": "patient",
    },
    privacy={"method": "mondrian", "k": 5},
    target={"column": "hired", "favorable": ["yes"]},
    protected={"sex": {"privileged": ["M"]}},
)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    out = tmp_path_factory.mktemp("treated") / "out"
    return fairveil.release(TABLE, FULL, out=out, seed=987654321), out


def test_the_card_tells_each_treatment_and_no_secret(full):
    public = full[1] / "public"
    card = (public / "README.md").read_text()
    assert all(f"- `{name}`: " in card for name in FULL["treatments"])
    assert "| `east` | 0.8 | 0.1 | 0.1 |" in card
    assert not any("987654321" in file.read_text() for file in public.iterdir())
    package = json.loads((public / "datapackage.json").read_text())
    untrue = {"admitted", "left", "salary", "age", "region"}
    assert set(package["fairveil"]["not_true_of_individuals"]) == untrue
    assert "Cut after character 3" in (full[1] / "private" / "report.html").read_text()


def test_the_cards_code_coarsens_new_rows_as_the_table_was(monkeypatch):
    Path("icd.csv").write_text(TREE)
    table = TABLE.assign(region=["west", *TABLE.region[1:]], code=TABLE.icd)
    table = table.assign(seen=TABLE.admitted + pd.Timedelta(days=40))
    rules = {
        "salary": {"round": 7000, "top": 250_001, "bottom": 20_000},
        "icd": {"level": 2},
        "code": {"prefix": 3},
        "region": {"rare": 5},
        "admitted": {"unit": "week"},
        "left": {"days_since": "admitted", "top": 14},
        "seen": {"days_since": "left"},
    }
    plan = keys(rules, columns={"keep": list(rules), "hierarchies": {"icd": "icd.csv"}})
    rows = fairveil.release(table, plan, out="out").key.source_row - 1
    monkeypatch.chdir("out/public")
    names = {}
    exec(re.search(r"```python\n(.*?)```", Path("README.md").read_text(), re.S)[1], names)
    assert names["features"](table.take(rows).astype(str)) == pytest.approx(names["X"])


def test_verify_passes_a_release_without_its_seed(full):
    released, out = full
    for file in (out / "public" / "data.csv", released.data):
        report = fairveil.verify(file, FULL, original=TABLE, key=released.key)
        assert report["passed"]
        assert sum(check["code"] == "treatment" for check in report["checks"]) == 6


def one_off(column, by):
    return lambda data, _: data[column].where(data.index != 3, data[column] + by)


@pytest.mark.parametrize(
    ("name", "tamper"),
    [
        *((name, None) for name in ("left", "ssn", "age", "region", "icd")),
        ("salary", lambda _, real: (real.salary / 1000).round().clip(upper=250) * 1000),
        ("salary", one_off("salary", -1)),
        ("salary", one_off("salary", -90_000)),
        ("left", one_off("left", pd.Timedelta(days=70))),
        ("ssn", lambda data, _: data.ssn[::-1].to_numpy()),
    ],
)
def test_verify_finds_cells_that_were_not_so_treated(full, name, tamper):
    released, _ = full
    real = TABLE.take(released.key.source_row - 1).reset_index(drop=True)
    data = released.data.assign(**{name: tamper(released.data, real) if tamper else real[name]})
    checks = fairveil.verify(data, FULL, original=TABLE, key=released.key)["checks"]
    assert any(name in check["name"] + check["found"] for check in checks if not check["passed"])


def test_attacks_and_models_go_by_peoples_true_values():
    source = open_source(TABLE, Plan.from_dict(FULL))
    holdout = Holdout(source, 0)
    found = evaluate(holdout, source.plan)
    given = attack_input(found.run, holdout.control)
    real = TABLE.take(holdout.rows.training).reset_index(drop=True)
    assert list(given.members.table.left) == list(real.left)
    assert (given.released.left != real.left).all()
    assert list(given.members.table.icd) == list(real.icd.str[:3])
    assert list(given.control.table) == list(given.members.table)
    assert "ssn" not in [*given.members.table, *found.recipient.features]


def test_attack_treats_its_control_alike(full):
    plan = FULL | {"attacks": {"run": ["membership"]}}
    control = visits(200).assign(patient=lambda table: table.patient + "c")
    file = full[1] / "public" / "data.csv"
    report = fairveil.attack(file, plan, original=TABLE, control=control, seed=0, jobs=1)
    assert report["membership"]["risk"]["value"] is not None


def test_the_original_stage_is_untreated():
    pay = np.random.default_rng(0).integers(0, 1000, 300)
    table = pd.DataFrame({"pay": pay, "rich": pay > 500})
    plan = keys({"pay": {"top": 10}}, target={"column": "rich", "favorable": [True]})
    stages = fairveil.release(table, plan, seed=0).report["trial"]["stages"]
    before, after = (one["measured"]["metrics"]["balanced_accuracy"]["value"] for one in stages)
    assert before > 0.95
    assert after < 0.6


PRIVATE = {"privacy": {"method": "synthetic", "epsilon": 5.0, "rows": 200}}
DOMAINS = {
    "salary": {"min": 0, "max": 400_000},
    "icd": ["E11", "I10", "J45"],
    "region": ["north", "south", "east", "west"],
    "admitted": {"min": "2020-01-01", "max": "2023-01-01"},
    "left": {"min": 0, "max": 30},
    "sex": ["F", "M"],
}
UNDER_EPSILON = {
    "salary": {"noise": 10, "round": 1000, "top": 200_000},
    "icd": {"prefix": 3},
    "region": {"pram": 0.3},
    "admitted": {"shift_days": 9, "unit": "month"},
    "left": {"days_since": "admitted"},
    "sex": {"pseudonym": True},
}


@pytest.mark.parametrize("table", [TABLE, TABLE[:0], TABLE[:2].assign(salary="x", admitted="y")])
def test_under_epsilon_cells_keep_their_treated_form_whatever_the_rows(table):
    pytest.importorskip("opendp")
    data = fairveil.release(table, keys(UNDER_EPSILON, **PRIVATE, domains=DOMAINS), out="o").data
    assert data.salary.dropna().isin(range(0, 200_001, 1000)).all()
    assert set(data.icd.dropna()) <= {"E11", "I10", "J45"}
    assert (data.admitted.dropna().dt.day == 1).all()
    assert data.left.dropna().between(0, 30).all()
    assert data.sex.dropna().str.fullmatch(r"[A-Z]{6}-\d{10}").all()
    assert "| `west` | 0.1 | 0.1 | 0.1 | 0.7 |" in Path("o/public/README.md").read_text()
    if len(table) > 100:
        assert (data.notna().mean() > 0.8).all()


def test_under_epsilon_the_draws_are_fresh():
    pytest.importorskip("opendp")
    plan = Plan.from_dict(keys(UNDER_EPSILON, **PRIVATE, domains=DOMAINS))
    source = open_source(TABLE, plan, to_publish=True)
    first, second = (run(source, 0).source.table for _ in range(2))
    assert (first.region != second.region).any()
    assert set(first.sex).isdisjoint(second.sex)


HARBOR = {"safe_harbor": {}}


@pytest.mark.parametrize(
    ("rules", "sections", "said"),
    [
        ({"icd": {"top": 1}}, {}, r"icd\.top is for numbers"),
        ({"salary": {"prefix": 1}}, {}, r"salary\.prefix is for text.*categorical"),
        ({"salary": {"unit": "year"}}, {}, r"salary\.unit is for dates"),
        ({"left": {"days_since": "age"}}, {}, r"left\.days_since is for dates, and 'age'"),
        ({"left": {"days_since": "admited"}}, {}, r"left\.days_since names 'admited'.*'admitted'"),
        ({"left": {"days_since": "left"}}, {}, "the column itself"),
        ({"wage": {"top": 1}}, {"columns": {"keep": "age"}}, r"\[treatments\] names 'wage'"),
        ({"age": {"topp": 1}}, {}, r"age\.topp is not a known key. Did you mean 'top'"),
        ({"age": {"round": 0}}, {}, r"age\.round"),
        ({"age": {"top": float("nan")}}, {}, r"age\.top"),
        ({"age": {"top": 1, "bottom": 2}}, {}, "bottom should be less"),
        ({"age": {"top": 1, "pseudonym": True}}, {}, "cannot treat the same"),
        ({"region": {"pram": 1.5}}, {}, r"region\.pram"),
        ({"left": {"unit": "decade"}}, {}, r"left\.unit"),
        ({"icd": {"level": 1}}, {}, "needs a hierarchy"),
        ({"icd": {"level": 3}}, {"columns": {"keep": "icd", "hierarchies": {"icd": "h"}}}, "2 lev"),
        (
            {"sex": {"level": 1}},
            {"columns": {"keep": "sex", "hierarchies": {"sex": "h"}}},
            "not in",
        ),
        (SHIFTS | {"left": {"shift_days": 9}}, {}, "one offset"),
        ({"never": {"shift_days": 9}}, {}, "end of the calendar, first in data row 1"),
        ({"ssn": {"prefix": 1}}, {"columns": {"keep": "age", "person": "ssn"}}, "only pseudonym"),
        ({"sex": {"pseudonym": True}}, {"protected": {"sex": {}}}, "no pseudonym"),
        ({"region": {"rare": 5}}, PRIVATE, r"region\.rare looks at other rows"),
        ({"salary": {"swap": 0.1}}, PRIVATE, r"salary\.swap looks at other rows"),
        ({"icd": {"top": 1}}, PRIVATE | {"domains": DOMAINS}, r"\[domains\] icd to be numbers"),
        (
            {"salary": {"round": 20_000}, "sex": {"prefix": 1}},
            PRIVATE
            | {"domains": DOMAINS, "rules": {"never": [{"salary": {"max": 25_000}, "sex": ["F"]}]}},
            "salary is rounded after it is drawn",
        ),
        ({"left": {"shift_days": 9}}, HARBOR, "left is shifted, and .safe_harbor"),
        ({"ssn": {"pseudonym": True}}, HARBOR, "ssn is a pseudonym, and .safe_harbor"),
        ({"left": {"unit": "month"}}, HARBOR, "'left' looks like"),
        ({"left": {"days_since": "never"}}, HARBOR, "an age in days"),
    ],
)
def test_bad_input_is_refused_by_name(rules, sections, said):
    Path("h").write_text(TREE)
    with pytest.raises(InputError, match=said):
        fairveil.release(TABLE[:50].assign(never="9999-12-31"), keys(rules, **sections), out="out")
    assert not Path("out").exists()


def test_safe_harbor_takes_years_and_intervals():
    rules = {"admitted": {"unit": "year"}, "left": {"days_since": "admitted"}}
    assert fairveil.release(TABLE, keys(rules, **HARBOR)).report["passed"]


def test_a_caution_suggests_the_treatment_that_mends_it():
    table = TABLE.drop_duplicates("ssn").drop(columns="patient").reset_index(drop=True)
    table.loc[0, "age"] = 999
    plan = {"columns": {"quasi": "age", "keep": "ssn"}, "privacy": {"method": "mondrian", "k": 11}}

    def cautions(**more):
        found = fairveil.release(table, plan | NO_ATTACKS | more, seed=0).report["cautions"]
        return {one["code"]: one["text"] for one in found}

    before = cautions()
    assert "[treatments] ssn = { pseudonym = true }" in before["identifier"]
    assert "[treatments] age = { top = " in before["outlier"]
    after = cautions(treatments={"ssn": {"pseudonym": True}, "age": {"top": 80}})
    assert not {"identifier", "outlier"} & after.keys()


def test_the_score_spreads_a_coarse_cell_over_its_values():
    """x decides y, and each cell covers two values of x: half of every row lands in a wrong bin."""
    table = pd.DataFrame({"y": ["p", "q", "p", "q"] * 10, "id": range(40)})
    Path("h").write_text("1;low\n2;low\n11;high\n12;high\n")
    scores = []
    for values, rule in (
        (["a1", "a2", "b1", "b2"], {"prefix": 1}),
        ([1, 2, 11, 12], {"round": 10}),
        ([1, 2, 11, 12], {"level": 1}),
    ):
        columns = {"keep": ["x", "y", "id"], "hierarchies": {"x": "h"} if "level" in rule else {}}
        plan = keys({"x": rule, "id": {"pseudonym": True}}, columns=columns)
        report = fairveil.release(table.assign(x=values * 10), plan).report
        scores.append(report["metrics"]["marginal_score"]["value"])
    assert scores == pytest.approx([500] * 3)


def test_an_analysis_is_compared_with_the_untreated_source():
    stay = (TABLE.left - TABLE.admitted).dt.days
    rules = {"salary": {"top": 100_000}, "left": {"days_since": "admitted"}}
    plan = keys(rules, analyses={"pay": {"outcome": "salary", "on": ["left"]}})
    [term] = fairveil.release(TABLE, plan).report["analyses"]["pay"]["terms"]
    for side, pay in (("original", TABLE.salary), ("released", TABLE.salary.clip(upper=100_000))):
        assert term[side]["value"] == pytest.approx(np.polyfit(stay, pay, 1)[0])


AGES = "".join(f"{age};from {age // 5 * 5};after {age // 15 * 15};*\n" for age in range(110))


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_the_cards_plain_values_give_the_reports_term_for_a_level_of_numbers(format, monkeypatch):
    Path("h").write_text(AGES)
    columns = {"quasi": ["age", "region"], "keep": ["salary"], "hierarchies": {"age": "h"}}
    plan = keys(
        {"age": {"level": 1}},
        columns=columns,
        privacy={"method": "mondrian", "k": 20},
        analyses={"pay": {"outcome": "salary", "on": ["age"]}},
    )
    report = fairveil.release(TABLE[TABLE.age > 22], plan, out="out", format=format).report
    monkeypatch.chdir("out/public")
    exec(re.findall(r"```python\n(.*?)```", Path("README.md").read_text(), re.S)[1], names := {})
    plain = names["table"].dropna()
    assert set(plain.age) <= set(range(22, 83, 5))
    [term] = report["analyses"]["pay"]["terms"]
    assert term["released"]["value"] == pytest.approx(np.polyfit(plain.age, plain.salary, 1)[0])


def test_a_level_does_not_take_old_ages_past_safe_harbor():
    Path("h").write_text(AGES)
    columns = {"keep": ["age"], "hierarchies": {"age": "h"}}
    plan = keys({"age": {"level": 1}}, columns=columns, safe_harbor={"dates": ["admitted"]})
    with pytest.raises(InputError, match="ages over 89"):
        fairveil.release(TABLE.assign(age=TABLE.age + 20), plan)


def test_the_card_says_that_l_counts_the_drawn_values_of_a_sensitive_target():
    plan = keys(
        {"hired": {"pram": 0.1}},
        columns={"quasi": ["age"], "sensitive": ["hired"]},
        target={"column": "hired", "favorable": ["yes"]},
        privacy={"method": "mondrian", "k": 5, "l": 2},
    )
    fairveil.release(TABLE[:100], plan, out="out")
    card = Path("out/public/README.md").read_text()
    assert "distinct values of `hired`." in card
    assert "released values of `hired` that were counted" in card
    package = json.loads(Path("out/public/datapackage.json").read_text())
    assert package["fairveil"]["sensitive"] == ["hired"]
    assert "Sensitive: hired." in Path("out/private/report.html").read_text()


def test_the_cards_code_takes_dates_with_a_level_or_a_time_zone(monkeypatch):
    days = pd.date_range("2020-01-01", "2022-12-31")
    Path("h").write_text("".join(f"{day:%Y-%m-%d};{day:%b %Y}\n" for day in days))
    table = TABLE[:100].assign(left=TABLE.left.dt.tz_localize("Asia/Tokyo"))
    rules = {"admitted": {"level": 1}, "left": {"days_since": "admitted"}}
    columns = {"keep": [*rules, "salary"], "hierarchies": {"admitted": "h"}}
    plan = keys(rules, columns=columns, analyses={"pay": {"outcome": "salary", "on": ["admitted"]}})
    released = fairveil.release(table, plan, out="out")
    monkeypatch.chdir("out/public")
    encode, plain = re.findall(r"```python\n(.*?)```", Path("README.md").read_text(), re.S)
    exec(encode, names := {})
    assert names["features"](table.take(released.key.source_row - 1)) == pytest.approx(names["X"])
    exec(plain, names)
    since = (names["table"].admitted - days[0]) / pd.Timedelta(days=1)
    [term] = released.report["analyses"]["pay"]["terms"]
    assert term["released"]["value"] == pytest.approx(
        np.polyfit(since, names["table"].salary, 1)[0]
    )
