"""Reads Safe Harbor's columns cell by cell. What a clause would refuse is missing instead."""

from __future__ import annotations

import numpy as np
import pandas as pd

from fairveil.plan.sections import SafeHarbor
from fairveil.privacy.harbor.clauses import OLDEST
from fairveil.privacy.roles.identifier_kinds import YEARS
from fairveil.table.kinds import position
from fairveil.table.public_domain import Interval
from fairveil.table.reading.by_domain import CellReader, Cells, Fitted


def cell_readers(section: SafeHarbor, year: int) -> dict[str, CellReader]:
    """Ages are reckoned in `year`, so with birth dates no date may be later."""
    last = year if section.birth_dates else max(year, YEARS[1])

    def years(cells: Cells) -> Fitted:
        low, high = (position(f"{end}-12-31") or 0 for end in (YEARS[0], year))
        days = Interval(low, high, "date")
        dated = pd.Series(np.floor(cells.dates(days, any_order=True)).astype("datetime64[D]"))
        found = dated.dt.year.fillna(pd.Series(cells.numbers(Interval(*YEARS, "number", True))))
        return Fitted(found.where(found.between(YEARS[0], last) & (found % 1 == 0)).astype(float))

    readers: dict[str, CellReader] = dict.fromkeys([*section.dates, *section.birth_dates], years)
    return readers | dict.fromkeys(section.ages, _ages) | dict.fromkeys(section.zip, _zips)


def _ages(cells: Cells) -> Fitted:
    ages = cells.numbers(Interval(0, OLDEST, "number"))
    return Fitted(pd.Series(np.where((ages >= 0) & (ages <= OLDEST), ages, np.nan)))


def _zips(cells: Cells) -> Fitted:
    """Five digits each. Three are a prefix already, and four or eight have lost a leading zero."""
    texts = pd.Series(cells.text.values.to_pandas()).str.replace(r"\.0+$", "", regex=True)
    texts = texts.mask(texts.str.fullmatch(r"[1-9][0-9]{3}(?:[- ]?[0-9]{4})?"), "0" + texts)
    readable = texts.str.fullmatch(r"[0-9]{3}(?:[0-9]{2}(?:[- ]?[0-9]{4})?)?")
    return Fitted((texts.str[:3] + "00").where(readable).astype("category"))
