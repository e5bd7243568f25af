"""Sets columns whose names are the user's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from fairveil.compat import own_copy


def with_columns(table: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """`assign`, which a column that is named `self` would break."""
    table = own_copy(table)
    for name, column in columns.items():
        table[name] = column
    return table
