"""ProPublica's COMPAS table, without the names, case numbers and dates that the file holds."""

from __future__ import annotations

import io

import numpy as np
import pandas as pd

from fairveil.datasets.dataset import Dataset, benchmark
from fairveil.datasets.fetching import Source, fetch

FILE = "compas-scores-two-years.csv"
SOURCE = Source(
    "https://raw.githubusercontent.com/propublica/compas-analysis/"
    f"bafff5da3f2e45eca6c2d5055faad269defd135a/{FILE}",
    {FILE: "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d"},
)

CREDIT = (
    "COMPAS two-year recidivism data, by ProPublica. Rows and columns are chosen by AIF360's "
    "recipe; names, case numbers and dates are left out."
)

COLUMNS = [
    "sex", "age", "age_cat", "race", "juv_fel_count", "juv_misd_count", "juv_other_count",
    "priors_count", "c_charge_degree", "c_charge_desc", "two_year_recid",
]  # fmt: skip

_OUTCOME = """
[target]  # not arrested again within two years
column = "two_year_recid"
favorable = [0]

[protected]
sex = { privileged = ["Female"] }
# or: race = { privileged = ["Caucasian"] }
"""

PLAN = f"""\
# A plan for COMPAS (ProPublica). The source names real people, and anyone can download it.
format = 1

[columns]
# Court records are public, so an outsider could know these. They are generalized.
quasi = ["sex", "age", "race", "priors_count", "c_charge_degree"]
# Released as they are, outside the guarantee.
keep = ["juv_fel_count", "juv_misd_count", "juv_other_count"]
# Named nowhere, and so withheld:
#   age_cat        would narrow the generalized age
#   c_charge_desc  a rare charge singles a person out
{_OUTCOME}"""

COARSE_PLAN = f"""\
# A plan for coarse COMPAS (ProPublica). The source names real people, and anyone can download it.
format = 1

[columns]
# Court records are public, so every feature is a quasi-identifier.
quasi = ["sex", "race", "age_cat", "c_charge_degree", "priors"]
{_OUTCOME}"""


def load() -> Dataset:
    return benchmark("compas", _screened().dropna(), PLAN, CREDIT)


def load_coarse() -> Dataset:
    full = _screened()
    full["priors"] = np.select(
        [full["priors_count"] == 0, full["priors_count"] <= 3], ["no priors", "1 to 3"], "over 3"
    )
    table = full.loc[
        full["race"].isin(["African-American", "Caucasian"]),
        ["sex", "race", "age_cat", "c_charge_degree", "priors", "two_year_recid"],
    ]
    credit = f"{CREDIT} Only African-American and Caucasian people and five features are kept."
    return benchmark("compas-coarse", table, COARSE_PLAN, credit)


def _screened() -> pd.DataFrame:
    """The people whose score belongs to the arrest on record. No identifier is even parsed."""
    table = pd.read_csv(
        io.BytesIO(fetch(SOURCE)[FILE]),
        usecols=[*COLUMNS, "days_b_screening_arrest", "is_recid", "score_text"],
        keep_default_na=False,
        na_values=[""],
    )
    usable = (
        (table["days_b_screening_arrest"].abs() <= 30)
        & (table["is_recid"] != -1)
        & (table["c_charge_degree"] != "O")
        & (table["score_text"] != "N/A")
    )
    return table.loc[usable, COLUMNS]
