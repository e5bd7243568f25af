"""Information loss: the normalized certainty penalty (NCP) of Xu and others, 2006."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.privacy.records import GroupLoss, InformationLoss
from fairveil.table.cells import Labels
from fairveil.table.coverage import Coverage
from fairveil.table.domain import Domain
from fairveil.table.groups import Groups


def cell_losses(coverage: Coverage) -> NDArray[np.float64]:
    """A range's width over the span; a set's size over the domain's; 1 for `*`.

    A range that may also be missing loses half of what it had left.
    """
    domain, counts = coverage.domain, coverage.counts()
    if domain.ordered:
        loss = coverage.width / (domain.span or 1)
        loss = np.where(coverage.missing & (counts > 0), (1 + loss) / 2, loss)
    else:
        counts = counts + (coverage.missing & domain.has_missing)
        loss = np.where(counts > 1, counts / max(domain.size, 1), 0.0)
    return np.where(coverage.anything, 1.0, loss)


def information_loss(
    original: pd.DataFrame,
    released: pd.DataFrame,
    source_rows: NDArray[np.intp],
    suppressed_rows: NDArray[np.intp],
    groups: Sequence[Groups],
    labels: Mapping[str, Labels],
) -> InformationLoss:
    """Loss over the columns of `released`. A suppressed row loses everything in each."""
    per_row = np.zeros(len(released))
    by_column = {}
    counted = len(source_rows) + len(suppressed_rows)
    for name in released.columns:
        coverage = Coverage(released[name], Domain(original[name]), labels.get(name))
        losses = cell_losses(coverage)[coverage.rows]
        by_column[name] = float((losses.sum() + len(suppressed_rows)) / counted)
        per_row += losses / released.shape[1]
    classes = released.groupby(list(released.columns), dropna=False, observed=True, sort=False)
    class_of = classes.ngroup().to_numpy()
    class_size = np.bincount(class_of)[class_of]
    by_group = []
    for grouping in groups:
        codes, size = grouping.codes[source_rows], len(grouping.names)
        rows = np.bincount(codes, minlength=size)
        lost = np.bincount(grouping.codes[suppressed_rows], minlength=size)
        ncp, sizes = (np.bincount(codes, values, size) for values in (per_row, class_size))
        by_group += [
            GroupLoss(
                protected=grouping.title,
                group=name,
                rows=int(rows[g] + lost[g]),
                ncp=float(ncp[g] / rows[g]) if rows[g] else None,
                mean_class_size=float(sizes[g] / rows[g]) if rows[g] else None,
                suppressed_share=float(lost[g] / (rows[g] + lost[g])),
            )
            for g, name in enumerate(grouping.names)
            if rows[g] + lost[g]
        ]
    return InformationLoss(float(np.mean(list(by_column.values()))), by_column, by_group)
