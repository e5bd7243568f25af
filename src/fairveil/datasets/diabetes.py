"""Stays of patients with diabetes at 130 US hospitals."""

from __future__ import annotations

import io

import pandas as pd

from fairveil.datasets.dataset import Dataset, benchmark
from fairveil.datasets.fetching import Source, fetch

FILE = "diabetic_data.csv"
SOURCE = Source(
    "https://archive.ics.uci.edu/static/public/296/"
    "diabetes+130-us+hospitals+for+years+1999-2008.zip",
    {FILE: "0689e7ec031237dc63031b938805c48377748761a3b26acab621567afa24df97"},
)

CREDIT = (
    "Diabetes 130-US Hospitals for Years 1999-2008, by Strack et al., UCI Machine Learning "
    "Repository, CC BY 4.0. A question mark reads as missing, and a test result of None as "
    "not measured."
)

PLAN = """\
# A plan for Diabetes 130-US Hospitals (Strack et al., UCI Machine Learning Repository, CC BY 4.0).
format = 1

[columns]
identifiers = ["encounter_id"]  # never released
person = "patient_nbr"  # a row is one stay, so k counts patients
# An outsider could know these, so they are generalized.
quasi = ["race", "gender", "age", "admission_type_id", "time_in_hospital"]
# The primary diagnosis. k alone would not hide it, so the plan sets l.
sensitive = ["diag_1"]
# Released as they are, outside the guarantee.
keep = [
    "num_lab_procedures", "num_procedures", "num_medications", "number_diagnoses",
    "number_outpatient", "number_emergency", "number_inpatient",
    "max_glu_serum", "A1Cresult", "metformin", "insulin", "change", "diabetesMed",
]
categorical = ["admission_type_id", "diag_1"]  # codes, not amounts
# Named nowhere, and so withheld:
#   weight          body weight: nearly always missing, and the name of a release's row weights
#   diag_2, diag_3  would hint at the primary diagnosis
#   payer_code, medical_specialty, admission_source_id, discharge_disposition_id
#                   an outsider could know them, and their rare values single a stay out
#   the other 21 drugs, to keep the release narrow

[target]  # not readmitted within 30 days
column = "readmitted"
favorable = ["NO", ">30"]

[protected]
race = { privileged = ["Caucasian"] }
# or: gender = { privileged = ["Male"] }
"""


def load() -> Dataset:
    table = pd.read_csv(
        io.BytesIO(fetch(SOURCE)[FILE]), keep_default_na=False, na_values=["?"], low_memory=False
    )
    # Many readers would take the source's "None" for a missing value.
    tests = ["max_glu_serum", "A1Cresult"]
    table[tests] = table[tests].replace("None", "not measured")
    return benchmark("diabetes", table, PLAN, CREDIT, "k = 11\nl = 3")
