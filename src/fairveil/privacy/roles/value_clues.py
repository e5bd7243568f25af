"""What a column's values suggest. Each distinct value is looked at once."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairveil.compat import as_text
from fairveil.table.kinds import kind_of

# Only these are ever quoted, so that a result cannot hold a person's value.
PLACEHOLDERS = (
    *("?", "-", "--", ".", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"),
    *("Missing", "missing", "Unknown", "unknown", "UNKNOWN", "-99", "-999", "-9999"),
)
_KNOWABLE = {
    "sex or gender": r"(?:fe)?male|(?:wo)?man|m|f",
    "race or origin": r"white|black|asian|hispanic|latin[oa]|caucasian|african.?american",
    "family status": r"single|(?:never.)?married|divorced|widowed|separated",
    "a postal code": r"\d{5}(?:-\d{4})?|[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}|[a-z]\d[a-z] \d[a-z]\d",
}
# Labels vary too much to list whole, so these are words that most of a column's labels hold.
_TELLING = {
    "race or origin": "white|black|asian|hisp|hispanic|latin[oa]|caucasian|african|cauc|afam|"
    "english|spanish|french|native|foreign",
    "family status": "single|married|divorced|widow|widowed|widower|separated|husband|wife|spouse|"
    "child|unmarried|cohabiting",
    "a place": "(?:north|south)(?:east|west)?(?:ern)?|east|west|midwest|urban|rural|suburban|"
    "united.states|usa|canada|mexico|germany|france|india|china|california|texas|new.york|florida",
    "education": "school|college|university|bachelors?|masters?|doctorate|phd|grad|graduate|"
    "diploma|degree|hs",
    "work": "(?:un)?employed|retired|(?:full|part).?time|clerical|managers?|managerial|management|"
    "sales|professional|technician|technical|craft|collar|labou?rers?|services?|worker|farming",
    "housing": "owner|own|owned|rent|rented|renter|mortgage|homeless|housed",
}
_MOST_LABELS = 200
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
        self._text = as_text(counts.index).str.strip() if self.kind == "category" else None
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
        return not self.coarse and self.matching(r"\S(?:\s+\S+){3}\s+\S") >= 0.3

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

    @cached_property
    def knowable(self) -> str | None:
        """What most of the values describe, if an outsider could know it."""
        shares = {what: self.matching(f"^(?:{shape})$") for what, shape in _KNOWABLE.items()}
        whole = next((what for what, share in shares.items() if share >= _MOST), None)
        if whole or self._text is None or self.distinct > _MOST_LABELS:
            return whole
        for what, words in _TELLING.items():
            held = self._holding(f"(?:^|[^a-z])(?:{words})(?:$|[^a-z])")
            if held.sum() >= 2 and self._share(held) >= 0.5:
                return what
        return None

    def between(self, low: float, high: float) -> bool:
        """Whether it holds numbers, and nearly all of them lie in this range."""
        if self._numbers is None:
            return False
        return self._share((low <= self._numbers) & (self._numbers <= high)) >= 0.95

    def quantile(self, share: float) -> float:
        """NaN where it holds no numbers."""
        if self._numbers is None or not self.distinct:
            return np.nan
        return float(np.quantile(self._numbers, share, weights=self._counts, method="inverted_cdf"))

    @property
    def long_tailed(self) -> bool:
        """As amounts are. Reference numbers are spread evenly, and so are heights and weights."""
        low, middle, high = map(self.quantile, (0.05, 0.5, 0.95))
        return high - middle > 2 * (middle - low) and high > 2.5 * middle

    @property
    def tally(self) -> bool:
        """Whether it counts events: most rows have none, and some have several."""
        return (
            self.whole_numbers
            and self.distinct > 3
            and self.between(0, 99)
            and not self.quantile(0.5)
        )

    def matching(self, pattern: str) -> float:
        """The share of the values that hold the pattern. Numbers and dates hold none."""
        if self._text is None:
            return 0.0
        return self._share(self._holding(pattern))

    def _holding(self, pattern: str) -> np.ndarray:
        # pandas 2 would use Python's patterns, whose letters and digits are those of any script.
        texts = pa.array(self._text, pa.large_string())
        return np.asarray(pc.match_substring_regex(texts, pattern, ignore_case=True), dtype=bool)

    def _share(self, chosen: np.ndarray) -> float:
        return int(self._counts[chosen].sum()) / max(self.present, 1)
