"""Each mend that a caution offers gives a plan that runs, and that no longer draws the caution."""

import clinic
import numpy as np
import pytest
from support import DOMAINS, people, plan, privacy_plan

import fairveil
from fairveil.plan.editing import with_mend

PUBLIC = {"access": "public"}
TABLE = people(600).assign(
    email=lambda rows: rows["name"] + "@example.org",
    patient_id=np.arange(600) // 3,
    home=np.arange(600) // 4,
    ward=lambda rows: np.where(rows["age"].astype(int) > 50, "geriatric", rows["diagnosis"]),
    pay=np.arange(600) * 1.5,
)
CASES = {
    "identifier": privacy_plan(columns={"keep": ["email"]}),
    "no_privacy": privacy_plan(privacy={"method": "none"}),
    "repeated_people": privacy_plan(columns={"identifiers": ["patient_id"]}),
    "reidentification": privacy_plan(sharing=PUBLIC),
    "singling_out": privacy_plan(
        columns={"keep": ["pay"]}, privacy={"k": 11}, sharing=PUBLIC | {"outsider_knows": ["pay"]}
    ),
    "linked_rows": privacy_plan(columns={"person": "patient_id", "person_codes": True}),
    "unique_households": privacy_plan(columns={"household": "home", "keep": ["home"]}),
    "exact_quasi": privacy_plan(privacy={"method": "anatomy", "l": 2}),
    "weak_epsilon": privacy_plan(
        privacy={"method": "synthetic", "epsilon": 20},
        domains={name: domain for name, domain in DOMAINS.items() if name != "hired"},
    ),
    "homogeneous": privacy_plan(columns={"sensitive": ["ward"]}),
    "attacks_not_run": privacy_plan(),
    "useless_model": plan(model={"threshold": 0.999}),
    "unfair_recipient": plan(fairness=None, limits={"disparate_impact": [0.8, 1.25]}),
}


def cautions(table, keys, code):
    try:
        report = fairveil.release(table, keys, seed=0).report
    except fairveil.GuaranteeError as refusal:
        report = refusal.report
    assert "mends" not in report.to_json()
    return [one for one in report._record.cautions if one.code == code]


def assert_mended(table, keys, code):
    caution, *_ = cautions(table, keys, code)
    assert caution.mends
    assert caution.text == f"{caution.finding} {caution.advice}"
    for mend in caution.mends:
        assert cautions(table, with_mend(keys, mend), code) == [], mend.title


@pytest.mark.parametrize("code", CASES)
def test_each_mend_mends(code):
    table = TABLE.iloc[TABLE["patient_id"] * 3] if code == "repeated_people" else TABLE
    assert_mended(table, CASES[code], code)


def test_no_mend_undoes_another_or_touches_the_target():
    keys = plan(
        columns={"household": "home", "keep": ["home", "pay"]},
        privacy={"k": 3},
        sharing=PUBLIC | {"outsider_knows": "all"},
    )
    codes = ("singling_out", "reidentification", "unique_households")
    exact, small, homes = (cautions(TABLE, keys, code)[0] for code in codes)
    assert "hired" in exact.columns
    keys["privacy"]["k"] = 20
    for caution in (exact, small, homes):
        keys = with_mend(keys, caution.mends[-1])
    assert (keys["privacy"]["k"], keys["target"]["column"]) == (20, "hired")
    assert "keep" not in keys["columns"]


def test_events_are_mended_too(tmp_path):
    clinic.visits(patients := clinic.patients()).to_csv(file := tmp_path / "v.csv", index=False)
    visits = {"source": str(file), "person": "patient", "quasi": ["ward"]}
    keys = clinic.plan(11, tables={"visits": visits}, sharing=PUBLIC)
    assert_mended(patients, keys, "linked_events")
