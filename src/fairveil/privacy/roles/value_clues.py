"""What a column's values suggest. Each distinct value is looked at once."""

from __future__ import annotations

import numpy as np
import pandas as pd

from fairveil.table.kinds import kind_of

# Only these are ever quoted, so that a result cannot hold a person's value.
PLACEHOLDERS = (
    *("?", "-", "--", ".", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"),
    *("Missing", "missing", "Unknown", "unknown", "UNKNOWN", "-99", "-999", "-9999"),
)
_PATTERNS = {
    "e-mail addresses": r"[^\s@]@[^\s@]+\.[A-Za-z]{2}",
    "Social Security numbers": r"\b\d{3}[- ]\d{2}[- ]\d{4}\b",
    "account numbers": r"\b\d{4}[- ]\d{4}[- ]\d{4}[- ]\d{4}\b",
    "phone numbers": r"\+\d[\d ().-]{7,}\d|\b\d{3}(?:\) ?|[ .-])\d{3}[ .-]\d{4}\b",
    "web addresses": r"https?://|\bwww\.\w",
    "device identifiers": r"^(?:[\da-f]{2}[:-]){5}[\da-f]{2}$",
    "IP addresses": r"\b(?:\d{1,3}\.){3}\d{1,3}\b|\b(?:[\da-f]{1,4}:){7}[\da-f]"
    r"|^[\da-f]{4}:[\da-f:]*:[\da-f]{1,4}$",
    "vehicle identifiers": r"^[a-hj-npr-z\d]{1,2}[a-hj-npr-z][a-hj-npr-z\d]{9,10}\d{5}$",
    "photographs": r"\.(?:jpe?g|png|gif|tiff?|heic|dcm)$|^data:image/",
    "street addresses": r"^\d+ (?:\S+ ){1,3}(?:st|street|ave|avenue|rd|road|blvd|lane|drive)\b",
}
_KNOWABLE = {
    "sex or gender": r"(?:fe)?male|(?:wo)?man|m|f",
    "race or origin": r"white|black|asian|hispanic|latin[oa]|caucasian|african.?american",
    "family status": r"single|(?:never.)?married|divorced|widowed|separated",
    "a postal code": r"\d{5}(?:-\d{4})?|[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}|[a-z]\d[a-z] \d[a-z]\d",
}
RARE_BELOW = 10
_MOST = 0.8


class ValueClues:
    """How the values of one column are spread, and what they look like."""

    def __init__(self, column: pd.Series) -> None:
        counts = column.value_counts(sort=False)
        counts = counts[counts > 0]
        self.kind = kind_of(column)
        self.distinct = len(counts)
        self.present = int(counts.sum())
        self._counts = counts.to_numpy(dtype=np.int64)
        self._text = counts.index.astype("str").str.strip() if self.kind == "category" else None
        self._numbers = counts.index.to_numpy(dtype=float) if self.kind == "number" else None

    @property
    def coarse(self) -> bool:
        """Whether at most 1% of the values are shared by only a few rows."""
        return self._share(self._counts < RARE_BELOW) <= 0.01

    @property
    def has_rare(self) -> bool:
        return bool((self._counts < RARE_BELOW).any())

    @property
    def nearly_unique(self) -> bool:
        return self.present >= 2 * RARE_BELOW and self.distinct >= _MOST * self.present

    @property
    def whole_numbers(self) -> bool:
        return self._numbers is not None and bool((self._numbers == self._numbers.round()).all())

    @property
    def free_text(self) -> bool:
        """Sentences, as against long labels that many rows share."""
        return not self.coarse and self.matching(r"(?:\S+\s+){4}\S") >= 0.3

    @property
    def yes_or_no(self) -> bool:
        return self.matching(r"^(?:yes|no|y|n|true|false)$") == 1

    @property
    def placeholders(self) -> tuple[str, ...]:
        if self._numbers is not None:
            return tuple(p for p in PLACEHOLDERS if p[1:].isdigit() and int(p) in self._numbers)
        found = () if self._text is None else set(self._text[self._text.isin(PLACEHOLDERS)])
        return tuple(p for p in PLACEHOLDERS if p in found)

    @property
    def repeats(self) -> bool:
        """Whether several rows share a value that is no placeholder."""
        real = self._counts if self._text is None else self._counts[~self._text.isin(PLACEHOLDERS)]
        return bool((real > 1).any())

    @property
    def only_initials(self) -> bool:
        """Single letters can stand for anything: F and M are also felony and misdemeanor."""
        return self.matching(r"^\w$") >= _MOST

    @property
    def leading_numbers(self) -> np.ndarray:
        """The distinct numbers; of text such as `[90-100)`, the first number in each value."""
        if self._text is None:
            return np.empty(0) if self._numbers is None else self._numbers
        found = self._text.str.extract(r"([0-9]+)", expand=False).dropna()
        return np.asarray(found, dtype=float)

    def identifying(self) -> str | None:
        """The kind of direct identifier that occurs in the column, if only once."""
        return next((what for what, shape in _PATTERNS.items() if self.matching(shape)), None)

    def knowable(self) -> str | None:
        """What most of the values describe, if an outsider could know it."""
        shares = {what: self.matching(f"^(?:{shape})$") for what, shape in _KNOWABLE.items()}
        return next((what for what, share in shares.items() if share >= _MOST), None)

    def matching(self, pattern: str) -> float:
        """The share of the values that hold the pattern. Numbers and dates hold none."""
        if self._text is None:
            return 0.0
        return self._share(self._text.str.contains(pattern, case=False))

    def _share(self, chosen: np.ndarray) -> float:
        return int(self._counts[chosen].sum()) / max(self.present, 1)
