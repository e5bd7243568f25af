"""What kind of values a typed column holds, and the one way each value is spelled as text."""

from __future__ import annotations

import datetime as dt
import math
import re
import unicodedata
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Kind = Literal["number", "date", "category"]

NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
ISO_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?)?"

_EPOCH = dt.datetime(1970, 1, 1)
MICROSECONDS_A_DAY = 86_400_000_000
FIRST_MOMENT, LAST_MOMENT = np.datetime64(dt.datetime.min), np.datetime64(dt.datetime.max)


def kind_of(column: pd.Series) -> Kind:
    if pd.api.types.is_datetime64_any_dtype(column.dtype):
        return "date"
    if pd.api.types.is_numeric_dtype(column.dtype) and not pd.api.types.is_bool_dtype(column.dtype):
        return "number"
    return "category"


def spell(value: Any) -> str:
    """A value as text: `39` and never `39.0`, ISO dates, and nothing for a missing value."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        return str(int(value)) if value.is_integer() and abs(float(value)) < 1e15 else str(value)
    if isinstance(value, dt.datetime):
        return value.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")
    return str(value)


def caseless(text: str) -> str:
    """Without case, and with one spelling for each accent."""
    return unicodedata.normalize("NFC", text.casefold())


def loose(value: Any) -> str:
    """The spelling under which values match: `1.0` is `1`, and ` Male` is `male`."""
    text = unicodedata.normalize("NFC", spell(value)).strip().casefold()
    return re.sub(r"\.0+$", "", text) if ".0" in text and re.fullmatch(NUMBER, text) else text


# The ends of a column's ranges are the same few dates again and again.
@lru_cache(maxsize=2**16)
def position(text: str) -> float | None:
    """Where a spelled number or date lies on its axis, dates in days; None for other text."""
    if re.fullmatch(NUMBER, text):
        return float(text)
    if re.fullmatch(ISO_DATE, text):
        try:
            since = dt.datetime.fromisoformat(text) - _EPOCH
        except ValueError:
            return None
        part = (since.seconds * 10**6 + since.microseconds) / MICROSECONDS_A_DAY
        return min(since.days + part, math.nextafter(since.days + 1, -math.inf))
    return None


def positions(values: pd.Series | pd.Index) -> NDArray[np.float64]:
    """`position` for a whole typed column of numbers or dates, with NaN for a missing value."""
    column = pd.Series(values)
    if kind_of(column) == "date":
        # Rounded step for step as `position` does, and never into the next day.
        micros = column.dt.tz_localize(None).dt.as_unit("us").to_numpy("datetime64[us]")
        days, rest = np.divmod(micros.astype(np.int64), MICROSECONDS_A_DAY)
        places = np.minimum(days + rest / MICROSECONDS_A_DAY, np.nextafter(days + 1, -np.inf))
        return np.where(np.isnat(micros), np.nan, places)
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def distinct(column: pd.Series) -> tuple[NDArray[np.intp], list[str]]:
    """Each row's index into the column's distinct spellings, of which missing is one: ``""``."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    spelled = [spell(value) for value in values]
    if len(set(spelled)) == len(spelled):
        return codes, spelled
    merged, spellings = pd.factorize(np.array(spelled, dtype=object))
    return merged[codes], list(spellings)
