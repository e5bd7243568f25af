"""US ZIP codes, cut to the three digits that Safe Harbor leaves."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from fairveil.errors import InputError
from fairveil.table.cells import cell_column
from fairveil.table.kinds import distinct

# The prefixes with at most 20,000 people.
CENSUS = 2000
SMALL_ZIPS = (
    *("036", "059", "063", "102", "203", "556", "692", "790", "821"),
    *("823", "830", "831", "878", "879", "884", "890", "893"),
)
_LOWEST_ZIP = "501"


def prefixes(column: pd.Series, small: Collection[str]) -> tuple[pd.Series, list[str]]:
    """The column as prefixes, `000` for the small ones, and notes on what was done."""
    codes, spellings = distinct(column)
    texts = pd.Series(spellings, dtype="str").str.strip().str.replace(r"\.0+$", "", regex=True)
    present = texts != ""
    readable = texts.str.fullmatch(r"[0-9]{5}(?:[- ]?[0-9]{4})?")
    short = texts.str.fullmatch(r"[1-9][0-9]{3}(?:[- ]?[0-9]{4})?")
    # `606` is Chicago's prefix or Puerto Rico's 00606. A value under the lowest ZIP settles it.
    if texts[present].str.fullmatch("[0-9]{3}").all() and (texts[present] < _LOWEST_ZIP).any():
        readable = present
    # Where one ZIP kept its zero, a short one is a slip and not a spreadsheet's doing.
    if texts.str.startswith("0").any():
        short &= False
    if (unread := (present & ~readable & ~short).to_numpy()[codes]).any():
        raise InputError(
            f"[safe_harbor] zip names {column.name!r}, but {unread.sum():,} of its values cannot "
            f"be read as a ZIP code, first in row {np.argmax(unread) + 1:,}. Write each with five "
            "or nine digits, leading zeros included, or list it under [columns] missing."
        )
    cut = texts.mask(short, "0" + texts).str[:3]
    is_small = cut.isin(small)
    notes = [
        f"{column.name!r} keeps three digits. Rows with a small prefix, which reads 000: "
        f"{is_small.to_numpy()[codes].sum():,}."
    ]
    if restored := short.to_numpy()[codes].sum():
        notes.append(f"Rows of {column.name!r} whose lost leading zero was restored: {restored:,}.")
    return cell_column(codes, cut.mask(is_small, "000").tolist(), column), notes
