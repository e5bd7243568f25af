"""The bank marketing table."""

from __future__ import annotations

import io

import pandas as pd

from fairveil.datasets.dataset import Dataset, benchmark
from fairveil.datasets.fetching import Source, fetch

FILE = "bank-additional-full.csv"
SOURCE = Source(
    "https://archive.ics.uci.edu/static/public/222/bank+marketing.zip",
    {FILE: "74adfc578bf77a7ff4bb1ba4a9f8709d9e3c6907342959c2c8416847e0afb4d8"},
)

CREDIT = "Bank Marketing, by Moro, Cortez and Rita, UCI Machine Learning Repository, CC BY 4.0."

PLAN = """\
# A plan for Bank Marketing (Moro, Cortez and Rita, UCI Machine Learning Repository, CC BY 4.0).
format = 1

[columns]
# An outsider could know these, so they are generalized.
quasi = ["age", "job", "marital", "education"]
# Released as they are, outside the guarantee.
keep = [
    "default", "housing", "loan", "contact", "month", "day_of_week",
    "campaign", "pdays", "previous", "poutcome",
    "emp.var.rate", "cons.price.idx", "cons.conf.idx", "euribor3m", "nr.employed",
]
# Named nowhere, and so withheld:
#   duration  the call's length is known only once its outcome is, so it leaks the target

[target]  # the client took out a term deposit
column = "y"
favorable = ["yes"]

[protected]
age = { at_least = 25 }
# or: marital = { privileged = ["married"] }
"""


def load() -> Dataset:
    return benchmark("bank", pd.read_csv(io.BytesIO(fetch(SOURCE)[FILE]), sep=";"), PLAN, CREDIT)
