"""The Adult census extract."""

from __future__ import annotations

import io

import numpy as np
import pandas as pd

from fairveil.datasets.dataset import Dataset, benchmark
from fairveil.datasets.fetching import Source, fetch

SOURCE = Source(
    "https://archive.ics.uci.edu/static/public/2/adult.zip",
    {
        "adult.data": "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
        "adult.test": "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
    },
)

CREDIT = (
    "Adult, by Barry Becker and Ronny Kohavi, UCI Machine Learning Repository, CC BY 4.0. "
    "Both files are joined, rows with a missing value are dropped, and labels lose their final dot."
)

COLUMNS = (
    "age",
    "workclass",
    "fnlwgt",
    "education",
    "education-num",
    "marital-status",
    "occupation",
    "relationship",
    "race",
    "sex",
    "capital-gain",
    "capital-loss",
    "hours-per-week",
    "native-country",
    "income",
)

PLAN = """\
# A plan for Adult (Becker and Kohavi, UCI Machine Learning Repository, CC BY 4.0).
format = 1

[columns]
# An outsider could know these, so they are generalized.
quasi = [
    "age", "workclass", "education-num", "marital-status",
    "occupation", "race", "sex", "native-country",
]
# Released as they are, outside the guarantee.
keep = ["capital-gain", "capital-loss", "hours-per-week"]
# Named nowhere, and so withheld:
#   fnlwgt        a census sampling weight, which nearly singles a row out
#   education     would give away the generalized education-num
#   relationship  would give away the generalized marital-status and sex

[target]
column = "income"
favorable = [">50K"]

[protected]
sex = { privileged = ["Male"] }
# or: race = { privileged = ["White"] }
"""

COARSE_PLAN = """\
# A plan for coarse Adult (Becker and Kohavi, UCI Machine Learning Repository, CC BY 4.0).
format = 1

[columns]
# As in Chester (2021, section 4.4.2), every feature is a quasi-identifier.
quasi = ["sex", "race", "age", "education"]
categorical = ["age", "education"]  # bins, which a model sees one-hot

[target]
column = "income"
favorable = [">50K"]

[protected]
sex = { privileged = ["Male"] }
# or: race = { privileged = ["White"] }
"""


def load() -> Dataset:
    """The complete rows of the training file, then those of the test file."""
    parts = [
        # adult.test opens with a remark that starts with a bar.
        pd.read_csv(
            io.BytesIO(content), names=COLUMNS, skipinitialspace=True, na_values="?", comment="|"
        )
        for content in fetch(SOURCE).values()
    ]
    table = pd.concat(parts).dropna(ignore_index=True)
    table["income"] = table["income"].str.removesuffix(".")
    return benchmark("adult", table, PLAN, CREDIT)


def load_coarse() -> Dataset:
    full = load().table
    decades = [f"{decade}s" for decade in range(10, 70, 10)]
    years = [f"{year} years" for year in range(6, 13)]
    table = pd.DataFrame(
        {
            "sex": full["sex"],
            "race": np.where(full["race"] == "White", "White", "not White"),
            "age": np.take([*decades, "70 and over"], full["age"].clip(10, 70) // 10 - 1),
            "education": np.take(
                ["under 6 years", *years, "over 12 years"], full["education-num"].clip(5, 13) - 5
            ),
            "income": full["income"],
        }
    )
    credit = f"{CREDIT} Four features are kept and binned, by AIF360's recipe."
    return benchmark("adult-coarse", table, COARSE_PLAN, credit)
