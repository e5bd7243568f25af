"""Numbers as people write them: with either decimal mark, grouped digits, or a unit's sign."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairveil.table.reading.text import matches

# A whole number of more digits is an identifier, which a float would round.
EXACT_BELOW = 1e15

_SPACING = r" '’\x{a0}\x{202f}\x{2009}"
_UNITS = "$€£¥%"
_CODE = r"0[0-9]+(?:[.,][0-9]+)?|[-+]?[0-9]{16,}|\+[0-9]{8,}"


def are_codes(values: pa.Array) -> bool:
    """Whether reading these as numbers would lose a leading zero, a phone's plus or a digit."""
    return bool(matches(values, _CODE).any())


def without_unit(values: pa.Array) -> tuple[pa.Array, str]:
    """The values without a currency or percent sign, if all that have one have the same."""
    marked = values.filter(matches(values, f".*[0-9].*[{_UNITS}]|[-+]?[{_UNITS}].*[0-9]"))
    units = [unit for unit in _UNITS if len(marked) and pc.match_substring(marked, unit).true_count]
    if len(units) != 1:
        return values, ""
    sign = f"[{_SPACING}]?[{units[0]}][{_SPACING}]?"
    return pc.replace_substring_regex(values, f"^([-+]?){sign}|{sign}$", r"\1"), units[0]


def parse_numbers(values: pa.Array, decimal: str) -> NDArray[np.float64]:
    """Each value under this decimal mark, and NaN where it is no number."""
    grouping = ("," if decimal == "." else ".") + _SPACING
    whole = (
        f"[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{3}})+"
        f"|[1-9][0-9]?(?:[{grouping[0]}][0-9]{{2}})+[{grouping[0]}][0-9]{{3}}"
    )
    fraction = f"[{decimal}][0-9]+"
    fits = matches(values, f"[-+−]?(?:(?:{whole})(?:{fraction})?|{fraction})(?:[eE][-+]?[0-9]+)?")
    plain = pc.replace_substring_regex(values.filter(fits), f"[{grouping}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
    numbers = np.full(len(values), np.nan)
    numbers[fits] = plain.cast(pa.float64()).to_numpy()
    numbers[np.isinf(numbers)] = np.nan
    return numbers
