"""Chester's (2021) measures of the bias that a model adds to its labels."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fairveil.arrays import Floats
from fairveil.fairness.metrics import compared_groups
from fairveil.table.groups import Groups


def confusion(outcomes: NDArray[np.int8], decisions: NDArray[np.bool_], groups: Groups) -> Floats:
    cells = groups.codes * 4 + outcomes * 2 + decisions
    return np.bincount(cells, minlength=len(groups.names) * 4).reshape(-1, 2, 2).astype(np.float64)


def deltas(counts: Floats) -> Floats:
    """δ for each group: the share predicted favorable over the share truly favorable."""
    truly = counts[:, 1].sum(axis=1)
    return counts[:, :, 1].sum(axis=1) / np.where(truly > 0, truly, np.nan)


def delta_difference(counts: Floats, groups: Groups) -> float:
    """Δ: δ of the unprivileged less δ of the privileged, or the lowest δ less the highest."""
    # δ divides by the favorable outcomes, as recall does, so the same groups can be judged.
    compared, each = compared_groups(counts, "recall_ratio", groups), deltas(counts)
    if len(compared) < 2:
        return np.nan
    if groups.privileged is None:
        return float(each[compared].min() - each[compared].max())
    return float(each[compared[compared != groups.privileged][0]] - each[groups.privileged])
