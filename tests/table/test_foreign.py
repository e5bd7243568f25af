import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

from fairveil.errors import InputError
from fairveil.table import matching
from fairveil.table.coverage import Coverage
from fairveil.table.domain import Domain
from fairveil.table.foreign import translate_readable, unreadable

AGES = list(range(17, 91))
SIGNED = [-10, -5, -0.5, 0, 1, 1.5, 5, 1500]
DATES = pd.to_datetime(["2020-01-01", "2020-01-15", "2020-02-01"])
JOBS = ["a", "b", "Self-emp", "Smith, J", "20-30", "<5", "NULL"]
ZIPS = ["02139", "02140", "02145", "10001"]


def translated(cell, values, labels=None, missing=()):
    column = pd.Series([None, cell], name="x")
    return translate_readable(column, Domain(pd.Series(values)), labels, missing)


def read(cell, values, **more):
    cells, unread = translated(cell, values, **more)
    assert not len(unread)
    return "" if pd.isna(cells[1]) else cells[1]


@pytest.mark.parametrize(
    ("values", "expected", "spellings"),
    [
        (AGES, "[20..30]", ["[20, 30]", "20-30", "['20-30']", "20~30", "20,30", "[20-30]"]),
        (AGES, "[20..30]", ["[20..30]", "20.0 - 30.0"]),
        (AGES, "[20..29]", ["[20, 30[", "[20, 30)", "2*"]),
        (AGES, "[21..30]", ["(20, 30]", "]20, 30]"]),
        (AGES, "[17..19]", ["<20", "<=19", "(-inf, 19]"]),
        (AGES, "[80..90]", [">=80", ">79"]),
        (AGES, "{20|30}", ["{20, 30}", "30|20", "20;30", "['20', '30']"]),
        (AGES, "38.58", ["38.58"]),
        (AGES, "*", ["*", "**"]),
        (AGES, "", ["NULL", "nan"]),
        (SIGNED, "[-10..-5]", ["-10--5", "[-10--5]", "-10~-5", "[-10, -0.5)", "<-0.5"]),
        (SIGNED, "[-5..5]", ["-5-5", "-5,5"]),
        ([1, 900, 1500], "1500", ["1,500"]),
        (DATES, "[2020-01-01..2020-01-15]", ["2020-01-01-2020-01-15", "2020-01-**"]),
        (DATES, "[2020-01-01..2020-01-15]", ["[2020-01-01, 2020-02-01[", "<2020-02-01"]),
        (DATES, "[2020-01-01..2020-01-15]", ["2020-01-01 00:00:00~2020-01-15 00:00:00"]),
        (JOBS, "{a|b}", ["{a, b}", "b,a", "a~b", "a|b", "a;b", "['a,b']", "['a', 'b']", "{a|b}"]),
        (JOBS, "{Self-emp|Smith, J|a}", ["a,Smith, J,Self-emp", "{Smith, J, a, Self-emp}"]),
        (JOBS, "{a}?", ["a,nan"]),
        *((JOBS, value, [value]) for value in JOBS),
        (["*", "a"], "{*}", ["*"]),
        (ZIPS, "{02139|02140|02145}", ["021**", "02139-02145", "[2000, 3000["]),
        (ZIPS, "{02139|02145}", ["02139,02145"]),
    ],
)
def test_spellings(values, expected, spellings):
    assert {cell: read(cell, values) for cell in spellings} == dict.fromkeys(spellings, expected)


def test_labels_and_the_plans_missing_values():
    assert read("20-30", AGES, labels={"20-30": ["21", "22"]}) == "20-30"
    assert read("{?, a}", JOBS, missing=["?"]) == "{a}?"


@pytest.mark.parametrize(
    ("values", "cell"),
    [
        *((AGES, cell) for cell in ["young", "30-20", ">95", "2020-01-01", "[20, 30"]),
        *((JOBS, cell) for cell in ["a,qzx", "{a|qzx}", "[7..9]", "q**"]),
        (SIGNED, "1,5"),
        (SIGNED, "1,500"),
        (DATES, "2019-2021"),
        (["p", "q", "r", "p,q"], "p,q,r"),
    ],
)
def test_an_unclear_cell_is_refused_and_not_shown(values, cell):
    message = unreadable("x", translated(cell, values)[1])
    assert re.search(r"'x'.*row 2\b.*hierarchies", message)
    assert cell not in message


def compared(cells, values):
    domain = Domain(values)
    return matching.Compared(Coverage(pd.Series(cells), domain), domain.codes(values))


@pytest.mark.parametrize("seed", range(40))
def test_matching_leaves_no_more_rows_over_than_the_hungarian_method(seed, monkeypatch):
    monkeypatch.setattr(matching, "_AT_ONCE", 7)
    random = np.random.default_rng(seed)
    covers = {"1": {1}, "[1..2]": {1, 2}, "{1|3}": {1, 3}, "{2}?": {2, 0}, "": {0}, "9": set()}
    covers["*"] = {0, 1, 2, 3}
    choices = [["1", "", "9"][: 2 + seed % 2], list(covers), list(covers)]
    cells = [random.choice(options, 15) for options in choices]
    values = [random.integers(0, top, 20) for top in (2, 4, 4)]
    fits = np.all(
        [[[v in covers[c] for v in vs] for c in cs] for cs, vs in zip(cells, values, strict=True)],
        axis=0,
    )
    originals = [pd.Series(column).replace(0, np.nan) for column in values]
    rows = matching.assign(list(map(compared, cells, originals)))
    matched = np.flatnonzero(rows != matching.UNMATCHED)
    assert fits[matched, rows[matched]].all()
    assert len(set(rows[matched])) == len(matched) == fits[linear_sum_assignment(~fits)].sum()


@pytest.mark.parametrize("limit", ["MAX_COMPARISONS", "MAX_PAIRS"])
def test_matching_refuses_past_its_limits(limit, monkeypatch):
    monkeypatch.setattr(matching, limit, 2)
    with pytest.raises(InputError, match=r"limit.*in that order") as caught:
        matching.assign([compared(["*"], pd.Series([1, 2, 3]))])
    assert "key" not in str(caught.value)
