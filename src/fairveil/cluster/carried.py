"""The columns that travel beside a table's own. No header has outer spaces, so none can clash."""

from __future__ import annotations

import pandas as pd

# A row's place in the source, its person's number, and their code.
ROW, WHO, CODE = " row", " who", " code"
# These go before a column's name. It is that column before any treatment; before the secret ones;
# as the released cells must be true of it; and as a column that may say whose row each is.
EXACT, KNOWN, TRUTH, LIKELY = " exact ", " known ", " true ", " likely "


def own_columns(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[[name for name in rows if not name.startswith(" ")]]


def under(prefix: str, rows: pd.DataFrame) -> dict[str, pd.Series]:
    """The columns that have this prefix, without it."""
    names = [name.removeprefix(prefix) for name in rows if name.startswith(prefix)]
    return {name: rows[prefix + name].rename(name) for name in names}
