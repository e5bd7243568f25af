"""Public bounds and categories, applied to a column.

A row's result depends on that row and the domain alone, and no value causes an error: either
would tell something of a person that no noise covers.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.plan import section
from fairveil.plan.domains import Range
from fairveil.table.kinds import (
    LAST_MOMENT,
    NUMBER,
    Kind,
    distinct,
    kind_of,
    loose,
    position,
    positions,
    spell,
)

_TWINS = {"true": "1", "false": "0", "1": "true", "0": "false"}


def _spellings(column: pd.Series) -> tuple[NDArray[np.intp], list[str]]:
    # Equal objects, such as 1 and True, would all take the spelling of whichever came first.
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        column = column.map(spell)
    return distinct(column)


def person_codes(column: pd.Series) -> NDArray[np.intp]:
    """A number for each row's person, or -1 where the row names nobody."""
    codes, texts = _spellings(column)
    named = np.array([bool(text.strip()) for text in texts], dtype=bool)
    return np.where(named[codes], codes, -1)


@dataclass(frozen=True)
class Interval:
    """Bounds on the axis of `kinds.position`. `whole`: written as integers, or as days."""

    low: float
    high: float
    kind: Kind
    whole: bool = False

    def clamp(self, column: pd.Series) -> NDArray[np.float64]:
        """Positions within the bounds; NaN for a value that is missing or of another kind."""
        if kind_of(column) == self.kind:
            found = positions(column)
        else:
            codes, texts = _spellings(column)
            found = np.array([self._position(text.strip()) for text in texts], dtype=float)[codes]
        return np.clip(found, self.low, self.high)

    def _position(self, text: str) -> float | None:
        if text in ("inf", "-inf"):
            return float(text)
        is_number = re.fullmatch(NUMBER, text) is not None
        return position(text) if is_number == (self.kind == "number") else None


@dataclass(frozen=True)
class Categories:
    values: tuple[Any, ...]

    @classmethod
    def of(cls, values: Iterable[Any], where: str) -> Categories:
        listed = tuple(values)
        if len(set(map(loose, listed))) < len(listed):
            raise InputError(f"{where} lists a value twice, ignoring case and spaces. Remove one.")
        return cls(listed)

    @property
    def numeric(self) -> bool:
        return all(type(value) in (int, float) for value in self.values)

    def codes(self, column: pd.Series) -> NDArray[np.intp]:
        """Each row's index into `values`; one past the last if it is missing or unlisted."""
        listed = {loose(value): code for code, value in enumerate(self.values)}
        known = {_TWINS[text]: code for text, code in listed.items() if text in _TWINS} | listed
        rows, texts = _spellings(column)
        codes = [known.get(loose(text), len(self.values)) for text in texts]
        return np.array(codes, dtype=np.intp)[rows]


PublicDomain = Interval | Categories


def public_domains(domains: Mapping[str, Any], columns: Iterable[str]) -> dict[str, PublicDomain]:
    """The domain of each column, from `Plan.domains` or the keys of a `[domains]` section."""
    given = section("domains", domains)
    names = list(columns)
    if lacking := [repr(name) for name in names if name not in given]:
        others = f", nor has any of {', '.join(lacking[1:])}" if lacking[1:] else ""
        raise InputError(
            f"The column {lacking[0]} has no public domain{others}. "
            "Give bounds or values in [domains]."
        )
    found: dict[str, PublicDomain] = {}
    for name in names:
        domain = given[name]
        if isinstance(domain, Range):
            low, high = (position(spell(end)) or 0.0 for end in (domain.min, domain.max))
            if not 0 < high - low < math.inf:
                raise InputError(f"[domains] {name} is too narrow or too wide. Rescale the column.")
            kind: Kind = "date" if isinstance(domain.min, str) else "number"
            # Past 2**53 a float no longer tells one integer from the next.
            whole = not any(isinstance(end, float) for end in (domain.min, domain.max)) and all(
                end.is_integer() and abs(end) < 2**53 for end in (low, high)
            )
            found[name] = Interval(low, high, kind, whole)
        else:
            found[name] = Categories.of(domain, f"[domains] {name}")
    return found


def domains_from_data(table: pd.DataFrame, columns: Iterable[str]) -> dict[str, Any]:
    """The keys of a `[domains]` section, read off the rows. Any ε built on them is illustrative."""
    return {name: _observed(table[name].dropna()) for name in columns}


def _observed(column: pd.Series) -> Any:
    kind = kind_of(column)
    if kind == "category":
        texts = sorted(_spellings(column)[1])
        return list({loose(text): text for text in texts}.values()) or [""]
    column = column[np.isfinite(positions(column))]
    if column.empty:
        return {"min": 0, "max": 1}
    if kind == "date":
        days = column.dt.tz_localize(None)
        first, last = days.min().floor("D"), days.max().ceil("D")
        last = min(max(last, first + np.timedelta64(1, "D")), pd.Timestamp(LAST_MOMENT))
        return {"min": spell(first), "max": spell(last)}
    low, high = float(column.min()), float(column.max())
    bounds = {"min": low, "max": high if high > low else low + max(1.0, abs(low))}
    # Whole bounds make whole draws, so that a code such as 0 or 1 is not drawn as 0.4.
    whole = max(map(abs, bounds.values())) < 2**53 and (positions(column) % 1 == 0).all()
    return {end: int(value) for end, value in bounds.items()} if whole else bounds
