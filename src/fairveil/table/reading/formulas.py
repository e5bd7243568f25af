"""The leading `'` that keeps a spreadsheet from running text as a formula."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from fairveil.table.kinds import NUMBER
from fairveil.table.reading.text import matches

# Text that already looks guarded gets one more mark, so that taking one off is always right.
_FORMULA = r"'*[=+\-@\t\r].*"


def guarded(values: pa.Array) -> pa.Array:
    risky = matches(values, _FORMULA) & ~matches(values, NUMBER)
    return pc.if_else(risky, pc.utf8_replace_slice(values, 0, 0, "'"), values)


def unguarded(values: pa.Array) -> pa.Array:
    marked = matches(values, f"'{_FORMULA}")
    return pc.if_else(marked, pc.utf8_slice_codeunits(values, 1), values)
