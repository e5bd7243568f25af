"""Numbers the distinct rows of coded columns. The verifier has its own, and never uses this."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.arrays import Indexes


def combinations(columns: Sequence[NDArray[np.integer]]) -> Indexes:
    """One number for each combination of codes, from 0 in order of appearance. No code is < 0."""
    combined, bound = np.zeros(len(columns[0]), dtype=np.int64), 1
    for codes in columns:
        size = int(codes.max(initial=0)) + 1
        if bound * size >= 2**62:
            combined, seen = pd.factorize(combined)
            bound = len(seen)
        combined, bound = combined * size + codes, bound * size
    return pd.factorize(combined)[0]
