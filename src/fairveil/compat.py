"""What pandas 2 does otherwise than pandas 3. No other module asks which one it has."""

from __future__ import annotations

from typing import TypeVar

import numpy as np
import pandas as pd

Held = TypeVar("Held", pd.Series, pd.Index)

_OLD = int(pd.__version__.partition(".")[0]) < 3

# The dtype of text. On pandas 2, "str" is NumPy's, which has no missing value.
TEXT = object if _OLD else "str"


def as_text(values: Held) -> Held:
    """Each value as text. A missing one stays missing, where pandas 2 would write `nan`."""
    texts = _with_gaps(values) if _OLD else values.astype(TEXT)
    if values.dtype.kind == "M":
        # Older versions write a year before 1000 without its zeros.
        return ("000" + texts).str.replace(r"^0*([0-9]{4}-)", r"\1", regex=True)
    return texts


def _with_gaps(values: Held) -> Held:
    texts = np.where(values.isna(), np.array(np.nan, object), values.astype(str).to_numpy(object))
    if isinstance(values, pd.Index):
        return pd.Index(texts, TEXT, name=values.name)
    return pd.Series(texts, values.index, TEXT, values.name)


def own_copy(table: pd.DataFrame) -> pd.DataFrame:
    """A table to write to. Only pandas 3 puts off copying a column until it is written to."""
    return table.copy(deep=_OLD)
