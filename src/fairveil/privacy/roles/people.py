"""Finds the columns that tie several rows to one person."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fairveil.compat import as_text
from fairveil.privacy.roles.name_clues import NameClues
from fairveil.privacy.roles.value_clues import PLACEHOLDERS
from fairveil.table.kinds import kind_of

_WHO = (
    "patient|person|pers|subject|subj|usubj|participant|respondent|"
    "individual|indiv|member|mbr|customer|cust|client|user|employee|worker|student|"
    "pupil|child|kid|infant|baby|woman|man|mother|mom|applicant|borrower|beneficiary|bene|"
    "enrollee|donor|voter|resident|citizen|inmate|prisoner|offender|defendant|player|athlete|"
    "volunteer|examinee|candidate|claimant|policyholder|driver|passenger"
)
# Alone or before `code`, these are as often an industry, a response or a kind of employment.
_PERHAPS_WHO = "pat|pt|people|sub|resp|ind|emp|stu"
_KEY = "id|identifier|key|ref|number|num|nbr|nr|no|uuid|guid|hash|sk"
# Each is matched whole against a few words of a name, run together.
_SURE = re.compile(
    rf"(?:du|uniq|unique|anon)?(?:{_WHO}|{_PERHAPS_WHO})(?:{_KEY})|id(?:{_WHO})|"
    r"mrn|ssn|empi|mbi|hicn|"
    rf"(?:medicalrecord|medrec|nhs|chart|socialsecurity|subscriber|medicare|medicaid)(?:{_KEY})|"
    r"nationalid|medicalrecord|(?:policy|insurance|healthplan)(?:number|no)|recordnumber"
)
_LIKELY = re.compile(
    rf"(?:{_WHO})(?:code)?|(?:new|uniq|unique|anon|[piu])?id(?:p|code|{_KEY})?|nr|seqn"
)
_THINGS = (
    "ward hospital hosp clinic site center centre facility provider organization organisation org "
    "payer insurer doctor physician nurse surgeon clinician practice teacher interviewer school "
    "class classroom firm company employer store shop branch department dept product item order "
    "invoice transaction claim encounter visit admission stay episode session event device "
    "household hh hhid family fam famid serial serialno cluster psu stratum strata region state "
    "country county city area district village tract puma type category group team plan drug "
    "batch trial tenant"
)
_UUID = r"\{?[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}\}?"
_FIXED = "sex gender male female dob birthdate"
_SAMPLE = 2000
_FEW = 5
_MANY = 20


def likely_people(table: pd.DataFrame) -> list[str]:
    """The columns that look like a person's ID and repeat, best first.

    Only a column that its name or its first rows single out is read to its end.
    """
    fixed = [name for name in table if NameClues(str(name)).mentions(_FIXED)]
    found = sorted(_candidates(table, table[fixed[0]] if fixed else None))
    # A column that only behaves like an ID adds nothing to one that is also named as one.
    return [name for rank, *_, name in found if rank < 2 or found[0][0] == 2]


def names_people(table: str, key: str) -> bool:
    """Whether a table's key is a person's ID by their names, as `mrn` or `patients.id` is."""
    words = NameClues(table.rpartition(".")[2]).words
    of_people = bool(words and re.fullmatch(rf"(?:{_WHO})s?|people|children|women|men", words[-1]))
    return of_people or bool(_SURE.fullmatch("".join(NameClues(key).words)))


def _candidates(
    table: pd.DataFrame, fixed: pd.Series | None
) -> Iterator[tuple[int, int, int, int, str]]:
    """Of equal rank, the fullest comes first, and then the one that counts the fewest people."""
    for place, (name, column) in enumerate(table.items()):
        rank = _rank(NameClues(str(name)), column, fixed)
        if rank is None:
            continue
        counts = column.value_counts(sort=False)
        if kind_of(column) == "category":
            counts = counts[(counts > 0) & ~counts.index.isin(PLACEHOLDERS)]
        if len(counts) > 1 and counts.max() > 1 and not _is_tally(counts):
            yield rank, -int(counts.sum()), len(counts), place, str(name)


def _rank(named: NameClues, column: pd.Series, fixed: pd.Series | None) -> int | None:
    """0 if the name says so, 1 if the name or the values suggest it, 2 if only the rows do."""
    words = [word for word in named.words if not word.isdigit()]
    if kind_of(column) == "date":
        return None
    if any(_SURE.fullmatch("".join(words[-length:])) for length in (1, 2, 3)):
        return 0
    if named.mentions(_THINGS):
        return None
    first = column.iloc[:_SAMPLE].dropna()
    first = column.dropna().iloc[:_SAMPLE] if first.empty else first
    values = as_text(pd.Series(first.unique()))
    if kind_of(column) == "category" and values.str.fullmatch(_UUID).mean() > 0.5:
        return 1
    if kind_of(column) == "number" and (first % 1 != 0).any():
        return None
    if not values.str.contains("[0-9]").mean() > 0.5 and len(values) < _MANY:
        return None
    if _LIKELY.fullmatch("".join(words)):
        is_id = column.nunique() >= _FEW or words == ["id"]
        return 1 if is_id and (fixed is None or not _steadiness(column, fixed) < 0.8) else None
    if fixed is None or len(values) < _MANY or named.plain_topic() or named.mentions("name"):
        return None
    is_key = "".join(words).endswith("id") or named.is_label()
    runs = int((first.to_numpy()[1:] != first.to_numpy()[:-1]).sum()) + 1
    in_runs = runs == len(values) <= len(first) * 0.6
    return 2 if (is_key or in_runs) and _steadiness(column, fixed, _MANY) >= 0.98 else None


def _steadiness(column: pd.Series, fixed: pd.Series, at_least: int = 1) -> float:
    """The share of repeated values whose rows agree on `fixed`, as one person's rows would.

    It is NaN where too few repeat, or where nearly everyone agrees anyway.
    """
    chosen = column.isin(column.dropna().iloc[:_SAMPLE].unique()).to_numpy()
    groups = fixed[chosen].groupby(column[chosen].to_numpy())
    kinds = groups.nunique()[groups.count() > 1]
    if len(kinds) < at_least or fixed[chosen].value_counts(normalize=True).max() > 0.9:
        return np.nan
    return float((kinds == 1).mean())


def _is_tally(counts: pd.Series) -> bool:
    """A count, or a place within a household: 1 is commonest, then 2, then 3."""
    if len(counts) > 2 * _MANY or not pd.api.types.is_numeric_dtype(counts.index):
        return False
    rows = counts.sort_index().to_numpy()
    return len(rows) > 3 and rows[0] > rows[1] > rows[2] > rows[3] and rows[0] > rows.sum() / 4
