"""The ZIP, date and age clauses of HIPAA's Safe Harbor method, 45 CFR 164.514(b)(2)."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairveil.compat import own_copy
from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.plan.sections import SafeHarbor
from fairveil.privacy.harbor.pooling import Pool
from fairveil.privacy.harbor.zip_codes import SMALL_ZIPS, SMALL_ZIPS_NAME, prefixes
from fairveil.privacy.roles.guessing import guess
from fairveil.privacy.roles.identifier_kinds import CLAUSES, POOLED_AGE, YEARS
from fairveil.table.kinds import kind_of, positions

OLDEST = 130


@dataclass(frozen=True)
class Treated:
    """The table after the clauses. The columns in `pools` need respelling before release."""

    table: pd.DataFrame
    pools: dict[str, Pool]
    notes: list[str]


def treat(table: pd.DataFrame, section: SafeHarbor) -> Treated:
    """Apply the clauses to a typed table. Ages and years stay numbers, for the steps to come."""
    year = section.year or dt.date.today().year
    table, pools, notes = own_copy(table), {}, []
    small = SMALL_ZIPS if section.small_zips is None else section.small_zips
    for name in section.zip:
        table[name], said = prefixes(table[name], small)
        notes += said
    if section.zip and section.small_zips is None:
        text = (
            f"The ZIP prefixes that read 000 are {SMALL_ZIPS_NAME}. The rule asks for current "
            "figures: set [safe_harbor] small_zips to replace them."
        )
        notes.append(Note("small_zips", text, section.zip))
    for name in section.dates:
        years = table[name] = _years(table[name], "dates")
        if section.birth_dates:
            _refuse_later(years, year)
        notes.append(Note("years", f"{name!r} keeps only the year.", [name]))
        if early := (years <= year - POOLED_AGE).sum():
            text = (
                f"Rows of {name!r} so early that they imply an age over 89 in {year}: {early:,}. "
                "To pool them, move the column to birth_dates."
            )
            notes.append(Note("early_dates", text, [name]))
    for name in section.birth_dates:
        years, boundary = _years(table[name], "birth_dates"), year - POOLED_AGE
        _refuse_later(years, year)
        table[name], pools[name] = years.clip(lower=boundary), Pool(boundary, year, " or earlier")
        text = (
            f"{name!r} keeps only the year. Rows pooled as {boundary} or earlier, who could be "
            f"over 89 in {year}: {(years <= boundary).sum():,}."
        )
        notes.append(Note("pooled", text, [name]))
    for name in section.ages:
        ages = _ages(table[name])
        table[name], pools[name] = ages.clip(upper=POOLED_AGE), Pool(POOLED_AGE, 0, "+")
        text = (
            f"{name!r} keeps completed years. Rows pooled as 90+: {(ages >= POOLED_AGE).sum():,}."
        )
        notes.append(Note("pooled", text, [name]))
    return Treated(table, pools, notes)


def check_released(
    table: Mapping[str, pd.Series], released: Sequence[str], section: SafeHarbor
) -> None:
    """Refuse columns that look like identifiers, unless the section treats or allows them."""
    settled = {*section.zip, *section.dates, *section.birth_dates, *section.ages, *section.allow}
    faults = []
    for name in released:
        if name not in settled and (kind := guess(name, table[name], year=section.year).looks_like):
            fix = f" (list it in {CLAUSES[kind]})" if kind in CLAUSES else ""
            faults.append(f"{name!r} looks like {kind}{fix}")
    if faults:
        raise InputError(
            f"The plan has [safe_harbor], but would release what that rule removes: "
            f"{'; '.join(faults)}. Treat each under [safe_harbor] as shown, or withhold it. If you "
            "have checked that a column is no such thing, list it in [safe_harbor] allow."
        )


def _years(column: pd.Series, key: str) -> pd.Series:
    if kind_of(column) == "date":
        return _whole(column.dt.year)
    years = _numbers(column, key, "dates")
    wrong = years.notna() & ~(years.between(*YEARS) & (years % 1 == 0))
    _refuse(
        wrong, key, "a number that is no year", "Write dates as in 2021-03-31, or set [input] dates"
    )
    return _whole(years)


def _ages(column: pd.Series) -> pd.Series:
    ages = _numbers(column, "ages", "numbers")
    _refuse(
        (ages < 0) | (ages > OLDEST),
        "ages",
        f"a number outside 0 to {OLDEST}",
        "Give ages in years, and list any code for an unknown age under [columns] missing",
    )
    # A fraction of a year would give back the day of birth.
    return _whole(ages // 1)


def _numbers(column: pd.Series, key: str, wanted: str) -> pd.Series:
    if column.isna().all():
        return pd.Series(np.nan, column.index, name=column.name)
    if (kind := kind_of(column)) != "number":
        raise InputError(
            f"[safe_harbor] {key} names {column.name!r}, which was read as "
            f"{'dates' if kind == 'date' else 'text'} and not as {wanted}. Check its values, and "
            "that it is not in [columns] categorical. If it is coarse already, move it to allow."
        )
    return pd.Series(positions(column), column.index, name=column.name)


def _whole(numbers: pd.Series) -> pd.Series:
    return numbers.astype(np.float64 if numbers.isna().any() else np.int64)


def _refuse_later(years: pd.Series, year: int) -> None:
    """Ages are reckoned in `year`, so a later date could show that someone has passed 89."""
    _refuse(years > year, "year", f"a date after {year}", "Mend it, or set a later year")


def _refuse(wrong: pd.Series, key: str, what: str, fix: str) -> None:
    if wrong.any():
        raise InputError(
            f"For [safe_harbor] {key}, {wrong.name!r} holds {what}, first in row "
            f"{np.argmax(wrong.to_numpy()) + 1:,}. {fix}."
        )
