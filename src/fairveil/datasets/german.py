"""The German credit table."""

from __future__ import annotations

import io

import numpy as np
import pandas as pd

from fairveil.compat import as_text
from fairveil.datasets.dataset import Dataset, benchmark
from fairveil.datasets.fetching import Source, fetch

SOURCE = Source(
    "https://archive.ics.uci.edu/static/public/144/statlog+german+credit+data.zip",
    {"german.data": "b21f3d81db8071257d5ff1deaeba1fd4303b62712e6fcc9715c7a86202cb5871"},
)

CREDIT = (
    "Statlog (German Credit Data), by Hans Hofmann, UCI Machine Learning Repository, CC BY 4.0. "
    "Columns are named, sex is derived from personal_status, and labels 1 and 2 read good and bad."
)

COLUMNS = (
    "checking", "months", "history", "purpose", "amount", "savings", "employment",
    "installment_rate", "personal_status", "other_debtors", "residence_since", "property", "age",
    "other_plans", "housing", "credits", "job", "dependants", "telephone", "foreign_worker",
    "credit",
)  # fmt: skip

BINS = {
    "history": {
        "A30": "none or paid",
        "A31": "none or paid",
        "A32": "none or paid",
        "A33": "delayed",
        "A34": "other",
    },
    "savings": {
        "A61": "under 500",
        "A62": "under 500",
        "A63": "500 or more",
        "A64": "500 or more",
        "A65": "unknown or none",
    },
    "employment": {
        "A71": "unemployed",
        "A72": "under 4 years",
        "A73": "under 4 years",
        "A74": "4 years or more",
        "A75": "4 years or more",
    },
}

PLAN = """\
# A plan for German credit (Hofmann, UCI Machine Learning Repository, CC BY 4.0).
format = 1

[columns]
# An outsider could know these, so they are generalized.
quasi = [
    "age", "sex", "employment", "job", "housing",
    "residence_since", "dependants", "foreign_worker",
]
# Released as they are, outside the guarantee. The amount alone nearly singles a row out.
keep = [
    "checking", "months", "history", "purpose", "amount", "savings", "installment_rate",
    "other_debtors", "property", "other_plans", "credits", "telephone",
]
# Named nowhere, and so withheld:
#   personal_status  would give away sex, and adds marital status

[target]
column = "credit"
favorable = ["good"]

[protected]
sex = { privileged = ["male"] }
# or: age = { at_least = 26 }
"""

COARSE_PLAN = """\
# A plan for coarse German credit (Hofmann, UCI Machine Learning Repository, CC BY 4.0).
format = 1

[columns]
# Every feature is a quasi-identifier, so nothing but the target is outside the guarantee.
quasi = ["sex", "age", "history", "savings", "employment"]

[target]
column = "credit"
favorable = ["good"]

[protected]
sex = { privileged = ["male"] }
# or: age = { privileged = ["over 25"] }
"""


def load() -> Dataset:
    table = pd.read_csv(io.BytesIO(fetch(SOURCE)["german.data"]), sep=" ", names=COLUMNS)
    male = table["personal_status"].isin(["A91", "A93", "A94"])
    table["sex"] = np.where(male, "male", "female")
    table["credit"] = table.pop("credit").map({1: "good", 2: "bad"})
    return benchmark("german", table, PLAN, CREDIT)


def load_coarse() -> Dataset:
    full = load().table
    table = pd.DataFrame(
        {
            "sex": full["sex"],
            "age": np.where(full["age"] > 25, "over 25", "25 or under"),
            **{name: as_text(full[name]).map(bins) for name, bins in BINS.items()},
            "credit": full["credit"],
        }
    )
    credit = f"{CREDIT} Five features are kept and binned, by AIF360's recipe."
    return benchmark("german-coarse", table, COARSE_PLAN, credit)
