"""US ZIP codes, cut to the three digits that Safe Harbor leaves."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from fairveil.compat import TEXT
from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.table.cells import cell_column
from fairveil.table.kinds import distinct

# A prefix is small if at most 20,000 people live in its ZIP Code Tabulation Areas.
CENSUS = 2020
_SMALL_IN_2000 = "036 059 063 102 203 556 692 790 821 823 830 831 878 879 884 890 893"
_SMALL_IN_2020 = "036 059 102 202 203 204 205 369 556 692 753 772 821 823 878 879 884 893"
# With no such area in 2020: unassigned, military, a firm's or an agency's, or of the island areas.
_UNCOUNTED = """
    000 001 002 003 004 005 008 055 090 091 092 093 094 095 096 097 098 099 192 213 269 311 332 340
    343 345 348 353 375 399 419 428 429 459 509 517 518 519 529 533 536 552 555 568 569 578 579 589
    621 632 642 643 649 659 663 682 694 695 696 697 698 699 702 709 715 732 733 742 771 817 818 819
    839 842 848 849 854 858 861 862 866 867 868 869 872 876 885 886 887 888 889 892 896 899 901 909
    929 938 942 962 963 964 965 966 969 987
"""
SMALL_ZIPS = tuple(sorted({*_SMALL_IN_2000.split(), *_SMALL_IN_2020.split(), *_UNCOUNTED.split()}))
SMALL_ZIPS_NAME = (
    f"those with at most 20,000 people in the 2000 or the {CENSUS} Census, and those for which the "
    f"{CENSUS} Census has no ZIP Code Tabulation Area"
)
_LOWEST_ZIP = "501"


def prefixes(column: pd.Series, small: Collection[str]) -> tuple[pd.Series, list[str]]:
    """The column as prefixes, `000` for the small ones, and notes on what was done."""
    codes, spellings = distinct(column)
    texts = pd.Series(spellings, dtype=TEXT).str.strip().str.replace(r"\.0+$", "", regex=True)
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
    notes: list[str] = [
        Note(
            "zip_prefixes",
            f"{column.name!r} keeps three digits. Rows with a small prefix, which reads 000: "
            f"{is_small.to_numpy()[codes].sum():,}.",
            [column.name],
        )
    ]
    if restored := short.to_numpy()[codes].sum():
        text = f"Rows of {column.name!r} whose lost leading zero was restored: {restored:,}."
        notes.append(Note("zero_restored", text, [column.name]))
    return cell_column(codes, cut.mask(is_small, "000").tolist(), column), notes
