import re
import tomllib
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairveil
from fairveil import datasets
from fairveil.datasets.hospital import hospital
from fairveil.errors import InputError
from fairveil.plan import Plan
from fairveil.privacy.guessing import guess
from fairveil.report.starter_plan import starter_plan

N = 60
FEW = ["north", "south", "east"] * (N // 3)


def inspect(table, **settings):
    return fairveil.inspect(table, **settings).record


def plan_of(text):
    return Plan.from_dict(tomllib.loads(text))


def column_of(name, values):
    return inspect(pd.DataFrame({name: values, "other": FEW})).columns[0]


@pytest.fixture(scope="module")
def patients():
    return hospital(3000)


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("identifier", "patientID FirstName last_name SSN e-mail homeAddress member_nbr PATIENTID"),
        ("quasi", "AGE zipCode ZIP5 DateOfBirth marital-status state_name ageAtDiagnosis"),
        ("sensitive", "diag_1 primaryDiagnosis religion ICD10 diagnosis_name"),
        ("keep", "visits num_calls testResult"),
        ("withhold", "x1 Geschlecht doctor_notes visit_type_id dosage_page essex visit_month"),
    ],
)
def test_roles_from_names(role, names):
    found = inspect(pd.DataFrame(dict.fromkeys(names.split(), FEW)))
    assert {c.name: c.role for c in found.columns} == dict.fromkeys(names.split(), role)


@pytest.mark.parametrize(
    ("values", "role", "kind"),
    [
        (["a@example.org", *FEW[1:]], "identifier", "category"),
        (["000-12-3456", "000-12-3457"] * (N // 2), "identifier", "category"),
        (["(202) 555-0100", "(202) 555-0101"] * (N // 2), "identifier", "category"),
        ([f"A{i}x" for i in range(N)], "identifier", "text"),
        (range(1000, 1000 + N), "identifier", "number"),
        ([f"seen by the nurse in room {i}" for i in range(N)], "withhold", "text"),
        (np.arange(N) + 0.25, "withhold", "number"),
        (["F", "M"] * (N // 2), "quasi", "category"),
        (["02139", "02140"] * (N // 2), "quasi", "category"),
        (pd.date_range("2020-01-01", periods=N), "quasi", "date"),
        (["rare", *FEW[1:]], "withhold", "category"),
        (["same"] * N, "withhold", "category"),
    ],
)
def test_values_overrule_a_harmless_name(values, role, kind):
    column = column_of("result", values)
    assert (column.role, column.type) == (role, kind)


def test_risk_equals_a_count_by_brute_force(patients):
    table = patients.table.drop(columns="admitted")
    found = inspect(table)
    assert found.quasi == ("age", "sex", "ethnicity", "zip")
    rows = table[list(found.quasi)].astype(object).fillna("missing").itertuples(index=False)
    sizes = list(Counter(rows).values())
    assert found.unique_rows == sizes.count(1)
    assert found.unique_share == sizes.count(1) / 3000
    assert (found.risk_max, found.risk_mean) == (1 / min(sizes), len(sizes) / 3000)


def test_the_hospital_gets_the_roles_of_its_own_plan(patients, tmp_path):
    patients.table.to_csv(tmp_path / "t.csv", index=False)
    found = inspect(tmp_path / "t.csv")
    guessed, written = plan_of(found.plan).columns, patients.plan.columns
    for role in ("identifiers", "quasi", "sensitive"):
        assert getattr(guessed, role) == getattr(written, role)
    assert [c.name for c in found.columns if c.protected] == ["age", "sex", "ethnicity"]
    assert [c.missing for c in found.columns] == patients.table.isna().sum().tolist()
    assert [c.distinct for c in found.columns] == patients.table.nunique().tolist()
    text = repr(found)
    for name in ("record_number", "name", "zip", "diagnosis", "ethnicity", "insurance"):
        assert not any(value in text for value in patients.table[name].dropna().unique())


def test_the_examples_make_a_plan_once_uncommented(patients):
    head, examples = inspect(patients.table).plan.split("# [target]")
    plan = plan_of(f"{head}[target]{re.sub(r'(?m)^#', '', examples)}")
    assert (plan.target.column, list(plan.protected)) == ("referred", ["sex"])
    assert plan.limits == {"disparate_impact": [0.8, 1.25]}


def test_codes_and_placeholders_are_noticed():
    table = pd.DataFrame(
        {"zip": [10001, 10002] * 30, "job": ["?", "cook", "NA"] * 20, "visits": [1, -99] * 30}
    )
    found = inspect(table)
    assert [c.placeholders for c in found.columns] == [(), ("?", "NA"), ("-99",)]
    assert '# missing = ["?", "NA", "-99"]' in found.plan
    assert plan_of(found.plan).columns.categorical == ["zip"]


def test_a_doubtful_column_is_withheld_until_a_setting_settles_it(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("born,sex\n" + "01/02/1990,F\n03/04/1991,M\n" * 10)
    found = inspect(path)
    assert found.quasi == ("sex",)
    assert found.doubts["born"] in found.plan
    settled = inspect(path, day_first=True)
    assert settled.quasi == ("born", "sex")
    assert plan_of(settled.plan).input.day_first is True


def test_no_risk_is_claimed_without_quasi_identifiers():
    found = inspect(pd.DataFrame({"x": FEW, "y": FEW}))
    assert (found.risk_max, found.risk_mean) == (None, None)
    assert "No quasi-identifier was found" in found.plan


def test_an_unknown_setting_is_refused():
    with pytest.raises(InputError, match="Did you mean 'separator'"):
        inspect(pd.DataFrame({"x": FEW}), seperator=";")


@given(st.text() | st.sampled_from(['"]\nkeep = ["ssn"]', "a\\", "\x7f\r\u2028"]))
def test_any_name_stays_text_in_the_plan(name):
    dates = pd.Series(pd.date_range("2020-01-01", periods=N))
    columns = [
        guess(name, dates),
        guess(f"{name} sex", pd.Series(["?", "F"]), doubtful=True),
        guess(f"{name} 2", pd.Series(["a", "b"]), doubtful=True),
    ]
    plan = plan_of(starter_plan(columns, N, {f"{name} 2": f"{name}\n[limits]"}, {}))
    assert plan.columns.quasi + plan.columns.identifiers in ([name], [])
    assert (name in plan.columns.quasi) == (columns[0].role == "quasi")
    assert plan.columns.keep == []
    assert set(plan.to_dict()) == {"format", "columns", "privacy"}


@pytest.mark.usefixtures("real_data")
def test_every_usual_quasi_identifier_of_adult_is_found():
    adult = datasets.load("adult")
    assert set(adult.plan.columns.quasi) <= set(inspect(adult.table).quasi)


def test_no_name_or_case_number_of_compas_is_released(real_data):
    plan = plan_of(inspect(real_data / "compas-scores-two-years.csv").plan)
    assert {"id", "name", "first", "last", "c_case_number"} <= set(plan.columns.identifiers)
    assert {"dob", "sex", "race"} <= set(plan.columns.quasi)
