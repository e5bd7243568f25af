import re
import tomllib
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairveil
from fairveil import datasets
from fairveil.datasets.hospital import hospital
from fairveil.errors import InputError
from fairveil.plan import Plan
from fairveil.privacy.roles.guessing import guess
from fairveil.privacy.roles.settling import Settlement
from fairveil.report.starter_plan import starter_plan

N = 60
FEW = ["alpha", "beta", "gamma"] * (N // 3)


def inspect(table, **settings):
    return fairveil.inspect(table, **settings)._record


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
    assert (found.prosecutor_max, found.prosecutor_mean) == (1 / min(sizes), len(sizes) / 3000)


def test_the_hospital_gets_the_roles_of_its_own_plan(patients, tmp_path):
    patients.table.to_csv(tmp_path / "t.csv", index=False)
    found = inspect(tmp_path / "t.csv")
    guessed, written = plan_of(found.starter_plan).columns, patients.plan.columns
    for role in ("identifiers", "quasi", "sensitive"):
        assert getattr(guessed, role) == getattr(written, role)
    assert [c.name for c in found.columns if c.protected] == ["age", "sex", "ethnicity"]
    assert [c.missing for c in found.columns] == patients.table.isna().sum().tolist()
    assert [c.distinct for c in found.columns] == patients.table.nunique().tolist()
    text = repr(found)
    for name in ("record_number", "name", "zip", "diagnosis", "ethnicity", "insurance"):
        assert not any(value in text for value in patients.table[name].dropna().unique())


def test_the_examples_make_a_plan_once_uncommented(patients):
    head, examples = inspect(patients.table).starter_plan.split("# [target]")
    plan = plan_of(f"{head}[target]{re.sub(r'(?m)^#', '', examples)}")
    assert (plan.target.column, list(plan.protected)) == ("referred", ["sex"])
    assert plan.limits == {"disparate_impact": [0.8, 1.25]}


def test_codes_and_placeholders_are_noticed():
    table = pd.DataFrame(
        {"zip": [10001, 10002] * 30, "job": ["?", "cook", "NA"] * 20, "visits": [1, -99] * 30}
    )
    found = inspect(table)
    assert [c.placeholders for c in found.columns] == [(), ("?", "NA"), ("-99",)]
    assert '# missing = ["?", "NA", "-99"]' in found.starter_plan
    assert plan_of(found.starter_plan).columns.categorical == ["zip"]


def test_a_doubtful_column_is_withheld_until_a_setting_settles_it(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("born,sex\n" + "01/02/1990,F\n03/04/1991,M\n" * 10)
    found = inspect(path)
    assert found.quasi == ("sex",)
    assert found.doubts["born"] in found.starter_plan
    settled = inspect(path, day_first=True)
    assert settled.quasi == ("born", "sex")
    assert plan_of(settled.starter_plan).input.day_first is True


def test_no_risk_is_claimed_without_quasi_identifiers():
    found = inspect(pd.DataFrame({"x": FEW, "y": FEW}))
    assert (found.prosecutor_max, found.prosecutor_mean) == (None, None)
    assert "No quasi-identifier was found" in found.starter_plan


def test_an_unknown_setting_is_refused():
    with pytest.raises(InputError, match="Did you mean 'separator'"):
        inspect(pd.DataFrame({"x": FEW}), seperator=";")


@settings(max_examples=25)
@given(st.text() | st.sampled_from(['"]\nkeep = ["ssn"]', "a\\", "\x7f\r\u2028"]))
def test_any_name_stays_text_in_the_plan(name):
    dates = pd.Series(pd.date_range("2020-01-01", periods=N))
    columns = [
        guess(name, dates),
        guess(f"{name} sex", pd.Series(["?", "F"]), doubtful=True),
        guess(f"{name} 2", pd.Series(["a", "b"]), doubtful=True),
    ]
    plan = plan_of(starter_plan(columns, N, {f"{name} 2": f"{name}\n[limits]"}, {}, Settlement()))
    assert plan.columns.quasi + plan.columns.identifiers in ([name], [])
    assert (name in plan.columns.quasi) == (columns[0].role == "quasi")
    assert plan.columns.keep == []
    assert set(plan.to_dict()) == {"format", "columns", "privacy", "sharing"}


@pytest.mark.usefixtures("real_data")
def test_every_usual_quasi_identifier_of_adult_is_found():
    adult = datasets.load("adult")
    assert set(adult.plan.columns.quasi) <= set(inspect(adult.table).quasi)


def test_no_name_or_case_number_of_compas_is_released(real_data):
    plan = plan_of(inspect(real_data / "compas-scores-two-years.csv").starter_plan)
    assert {"id", "name", "first", "last", "c_case_number"} <= set(plan.columns.identifiers)
    assert {"dob", "sex", "race"} <= set(plan.columns.quasi)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("names", "name last patientName surname"),
        ("street addresses", "home_address"),
        ("places smaller than a state", "city county_name censusTract"),
        ("ZIP codes", "zip5 postal_code"),
        ("dates", "discharge_date visit_month"),
        ("dates of birth", "dob"),
        ("phone numbers", "phone"),
        ("fax numbers", "fax_phone"),
        ("e-mail addresses", "email_address"),
        ("Social Security numbers", "ssn"),
        ("medical record numbers", "MRN medical_record_no"),
        ("health plan numbers", "policy_number beneficiaryID"),
        ("account numbers", "account_no iban"),
        ("certificate or license numbers", "drivers_license"),
        ("vehicle identifiers", "license_plate VIN"),
        ("device identifiers", "pump_serial mac_address"),
        ("web addresses", "url"),
        ("IP addresses", "ip_address"),
        ("biometric identifiers", "fingerprint"),
        ("photographs", "face_photo"),
        ("unique numbers or codes", "patient_nbr uuid"),
        ("free text", "doctor_notes"),
        (None, "state diagnosis time_in_hospital visits_per_month stay_days visit_type_id"),
    ],
)
def test_kinds_of_identifier_from_names(kind, names):
    for column in inspect(pd.DataFrame(dict.fromkeys(names.split(), FEW))).columns:
        assert column.looks_like == kind, column.name
        assert kind is None or kind in column.reason


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("x", ["12 Elm Street"], "street addresses"),
        ("x", ["02139-1234"], "ZIP codes"),
        ("x", ["none", "3/4/21"], "dates"),
        ("x", ["2021-03"], "dates"),
        ("x", ["4 March 2021"], "dates"),
        ("x", ["www.example.org"], "web addresses"),
        ("x", ["192.0.2.1"], "IP addresses"),
        ("x", ["2001:db8::1"], "IP addresses"),
        ("x", ["00:00:5e:00:53:01"], "device identifiers"),
        ("x", ["1AAAA11A11A123456"], "vehicle identifiers"),
        ("x", ["scan1.JPG"], "photographs"),
        ("x", ["250.83", "V57", "1.2.3", "10-20"], None),
        ("age", [30, 90], "ages over 89"),
        ("age", [30, 89], None),
        ("age", ["[80-90)", "[90-100)"], None),
        ("age", ["90-94", "95-99"], "ages over 89"),
        ("birth_year", [1936, 1980], "dates of birth"),
        ("birth_year", [1937, 1980, 1990], None),
        ("birth_weight", [2500, 3100, 3400], None),
        ("admit_date", [20210101, 20210102, 20210103], "dates"),
        ("admitted", [2019, 2020, 2021], None),
    ],
)
def test_kinds_of_identifier_from_values(name, values, kind):
    assert guess(name, pd.Series(values * 20), year=2026).looks_like == kind


def test_a_repeating_identifier_becomes_the_person():
    twice = np.arange(N) // 2
    table = pd.DataFrame({"visit_id": range(N), "doctor_id": twice, "patient_nbr": twice})
    assert plan_of(inspect(table).starter_plan).columns.person == "patient_nbr"
    table = table.assign(
        patient_nbr=range(N), patient_name=FEW, mrn=["?", "?", *"ab"] + [None] * 56
    )
    assert plan_of(inspect(table).starter_plan).columns.person is None


def test_the_safe_harbor_example_makes_a_plan_once_uncommented():
    days = pd.date_range("2020-01-01", periods=N)
    table = pd.DataFrame(
        {"zip": ["02139", "60601"] * 30, "dob": days, "seen": days, "age": [40, 95] * 30}
    )
    head, rest = inspect(table.assign(city=FEW)).starter_plan.split("# [safe_harbor]")
    example = re.sub(r"(?m)^# ", "", rest.split("\n\n")[0])
    found = plan_of(f"{head}[safe_harbor]{example}").safe_harbor
    assert found.zip + found.birth_dates + found.dates + found.ages == list(table)
    assert '"city" looks like places smaller than a state' in example
    assert "safe_harbor" not in inspect(pd.DataFrame({"sex": FEW, "x": FEW})).starter_plan


def test_an_amount_is_no_place_and_initials_yield_to_a_name():
    for name in ("time_in_hospital", "clinic_visits", "distance_to_city", "num_hospitals"):
        assert column_of(name, [1, 2] * 30).role != "quasi", name
    for name in ("hospital", "visit_city", "years_of_education"):
        assert column_of(name, [1, 2] * 30).role == "quasi", name
    degree = column_of("c_charge_degree", ["F", "M"] * 30)
    assert (degree.role, degree.protected) == ("sensitive", False)
    assert column_of("offense_by", ["Female", "Male"] * 30).protected


def survey():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": random.integers(18, 80, 400),
            "sex": random.choice(["F", "M"], 400),
            "OWN_RENT": random.integers(0, 3, 400),
            "visits": random.integers(0, 4, 400),
            "survey_weight": random.uniform(5, 900, 400),
            "household_id": np.arange(400) // 2,
            "hired": random.choice(["yes", "no"], 400),
        }
    )


@pytest.mark.parametrize("left_out", [[], ["survey_weight", "household_id"]])
def test_the_way_to_synthetic_rows_works_as_told(left_out):
    table = survey().drop(columns=left_out)
    starter = inspect(table).starter_plan
    method, keys = re.search(r'set (method = "\w+") and delete (.*)\.', starter).groups()
    starter = re.sub(rf"(?m)^({re.sub(', | and ', '|', keys)}) = .*", "", starter)
    keys = tomllib.loads(starter.replace('method = "mondrian"', method))
    del keys["sharing"]
    assert len(fairveil.release(table, keys | {"attacks": {"run": []}}, seed=1).data) == 400


@pytest.mark.parametrize(("left_out", "method"), [([], "reweigh"), (["survey_weight"], "relabel")])
def test_the_example_of_a_mitigation_suits_the_table(left_out, method):
    head, examples = inspect(survey().drop(columns=left_out)).starter_plan.split("# [target]")
    keys = tomllib.loads(f"{head}[target]{re.sub(r'(?m)^#', '', examples)}")
    assert keys["fairness"] == {"method": method}


def test_the_example_of_analyses_makes_a_plan_once_uncommented():
    head, rest = inspect(survey()).starter_plan.split("# [analyses]")
    example = re.sub(r"(?m)^# ", "", rest.split("\n\n")[0])
    for word, name in {"OUTCOME": "visits", "COLUMN": "age", "OTHER": "sex"}.items():
        example = example.replace(word, name)
    assert len(plan_of(f"{head}[analyses]{example}").analyses) == 2


def test_many_quasi_identifiers_draw_a_warning():
    names = ["age", "sex", "race", "zip", "city", "job", "education", "marital", "height"]
    many = pd.DataFrame(dict.fromkeys(names, FEW))
    assert "9 quasi-identifiers are many" in inspect(many).starter_plan
    assert "are many" not in inspect(many.drop(columns="age")).starter_plan


def test_owning_or_renting_is_a_code():
    assert "OWN_RENT" in plan_of(inspect(survey()).starter_plan).columns.categorical


def test_only_a_survey_is_told_how_to_keep_its_totals():
    for left_out, told in (([], True), (["survey_weight"], False)):
        assert ("keep the totals" in inspect(survey().drop(columns=left_out)).starter_plan) == told
