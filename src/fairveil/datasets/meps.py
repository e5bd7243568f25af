"""The Medical Expenditure Panel Survey: panel 19 of HC-181, and two stand-ins for it."""

from __future__ import annotations

import io
import json
import textwrap

import numpy as np
import pandas as pd

from fairveil.datasets.dataset import Dataset, benchmark
from fairveil.datasets.fetching import Source, fetch
from fairveil.errors import InputError
from fairveil.progress import step

SOURCE = Source("https://meps.ahrq.gov/mepsweb/data_files/pufs/h181ssp.zip", {"h181.ssp": None})
PANEL19_SAMPLE = Source(
    None, {"panel19-sample.csv": "cd2e9c0fb19a8d79955c4fd988325fdcaddffd4c52f5495172b9256a03828801"}
)
PANEL21 = Source(
    None,
    {"panel21-recoded.csv": "2421cfc3c6250fbae430408079127813ebb8e42eefb42ea662924ceadd3d6e8e"},
)

TERMS = (
    "MEPS is by the Agency for Healthcare Research and Quality. Its terms allow statistical use "
    "only, and forbid any attempt to identify a person."
)

QUASI = ["AGE", "RACE", "REGION", "MARRY", "FTSTU", "ACTDTY"]
AMOUNTS = ["AGE", "PCS42", "MCS42", "K6SUM42"]
CODES = [
    "REGION", "SEX", "MARRY", "FTSTU", "ACTDTY", "HONRDC", "RTHLTH", "MNHLTH", "HIBPDX", "CHDDX",
    "ANGIDX", "MIDX", "OHRTDX", "STRKDX", "EMPHDX", "CHBRON", "CHOLDX", "CANCERDX", "DIABDX",
    "JTPAIN", "ARTHDX", "ARTHTYPE", "ASTHDX", "ADHDADDX", "PREGNT", "WLKLIM", "ACTLIM", "SOCLIM",
    "COGLIM", "DFHEAR42", "DFSEE42", "ADSMOK42", "PHQ242", "EMPST", "POVCAT", "INSCOV",
]  # fmt: skip
# The recipe drops people whose education is unknown, though it is not a feature.
EDUCATION = ["EDUCYR", "HIDEG"]
VISITS = ["OBTOTV15", "OPTOTV15", "ERTOT15", "IPNGTD15", "HHTOTD15"]
# In HC-181, a suffix names the interview round or the year.
SUFFIXES = {
    "53X": "AGE MARRY FTSTU",
    "53": "REGION ACTDTY HONRDC RTHLTH MNHLTH CHBRON JTPAIN PREGNT "
    "WLKLIM ACTLIM SOCLIM COGLIM EMPST",
    "15": "POVCAT INSCOV",
}

PLAN = """\
{about}
format = 1

[columns]
# As in Chester (2021, section 3.5.3): age, race, region, marital, student and military status.
quasi = {quasi}
# Released as they are, outside the guarantee. SEX is among them, as in that study.
keep = {keep}
# Codes, not amounts.
categorical = {categorical}
# Named nowhere, and so withheld:
#   HONRDC  honorable discharge, which would give away the generalized military status

[target]  # 1 for ten or more visits, nights in hospital and days of home care in the year
column = "UTILIZATION"
favorable = [1]

[protected]  # non-Hispanic White people are compared with all others
RACE = {{ privileged = ["White"] }}

[attacks]  # the terms of MEPS forbid re-identification: leave this empty
run = []
"""


def load() -> Dataset:
    survey = _read_survey(fetch(SOURCE)["h181.ssp"])
    survey = survey[
        (survey["PANEL"] == 19)
        & (survey[["REGION", "AGE", "MARRY", "ASTHDX"]] >= 0).all(axis=1)
        & (survey[CODES + EDUCATION] >= -1).all(axis=1)
    ].dropna()
    table = survey[AMOUNTS + CODES].astype(dict.fromkeys(["AGE", "K6SUM42", *CODES], "int64"))
    table["RACE"] = _race((survey["HISPANX"] == 2) & (survey["RACEV2X"] == 1))
    table["UTILIZATION"] = (survey[VISITS].sum(axis=1) >= 10).astype("int64")
    about = "Panel 19 of MEPS HC-181 (2015), by AIF360's recipe, with no survey weight."
    return _dataset("meps", table, about)


def load_panel19_sample() -> Dataset:
    about = (
        "A stand-in for MEPS HC-181, not the official file: a fifth of what appears to be "
        "panel 19, from github.com/alangee/FaiR-N, with its one-hot coding undone."
    )
    return _dataset("meps-panel19-sample", _read_stand_in(PANEL19_SAMPLE), about)


def load_panel21() -> Dataset:
    table = _read_stand_in(PANEL21).rename(columns={"label": "UTILIZATION"})
    # Code 1 matches panel 19's White group in its share of people and in its use of care.
    table["RACE"] = _race(table["RACE"] == 1)
    about = (
        "A stand-in for MEPS HC-181, not the official file: what appears to be panel 21 (HC-192), "
        "from github.com/MEMO-TEST/Cobweb. Its codes are renumbered, so the MEPS codebook does not "
        "apply. RACE code 1 is inferred to be White, from that group's size and use of care."
    )
    return _dataset("meps-panel21", table, about)


def _read_survey(content: bytes) -> pd.DataFrame:
    import pyreadstat

    in_file = {name: name + end for end, names in SUFFIXES.items() for name in names.split()}
    needed = ["PANEL", "HISPANX", "RACEV2X", *AMOUNTS, *CODES, *EDUCATION, *VISITS]
    names = {in_file.get(name, name): name for name in needed}
    fix = (
        f"Get it from {SOURCE.url}, and put it in the folder that FAIRVEIL_DATA names, or delete "
        "it from fairveil's cache."
    )
    try:
        with step("Reading MEPS"):
            survey, _ = pyreadstat.read_xport(io.BytesIO(content), usecols=list(names))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        raise InputError(f"h181.ssp is not a sound SAS transport file. {fix}") from None
    if absent := [name for name in names if name not in survey]:
        raise InputError(f"h181.ssp has no column {absent[0]}, so it is not HC-181. {fix}")
    return survey.rename(columns=names)


def _read_stand_in(source: Source) -> pd.DataFrame:
    (content,) = fetch(source).values()
    return pd.read_csv(io.BytesIO(content))


def _race(white: pd.Series) -> pd.Series:
    return pd.Series(np.where(white, "White", "Non-White"), index=white.index)


def _dataset(name: str, table: pd.DataFrame, about: str) -> Dataset:
    credit = f"{about} {TERMS}"
    features = [column for column in table if column not in ("HONRDC", "UTILIZATION")]
    plan = PLAN.format(
        about=textwrap.fill(credit, 100, initial_indent="# ", subsequent_indent="# "),
        quasi=_array(QUASI),
        keep=_array([column for column in features if column not in QUASI]),
        categorical=_array([column for column in features if column in CODES]),
    )
    return benchmark(name, table, plan, credit)


def _array(names: list[str]) -> str:
    return textwrap.fill(json.dumps(names), 85, subsequent_indent="    ")
