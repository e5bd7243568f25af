"""What every bias mitigation method has in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.plan import section
from fairveil.plan.sections import Target
from fairveil.table.cells import Labels
from fairveil.table.estimator import TableEstimator
from fairveil.table.groups import (
    NO_OUTCOME,
    Groups,
    ProtectedLike,
    as_rules,
    column_of,
    each_column,
    intersect,
    outcomes,
)
from fairveil.table.kinds import distinct

TargetLike = str | Target | Mapping[str, Any]


class Mitigator(TableEstimator):
    """Runs before de-identification, unless it is a `Weigher`."""

    # `tune` tries a slow method only when asked to.
    slow: ClassVar[bool] = False

    protected: ProtectedLike
    target: TargetLike | None
    strength: float

    def _begin_fit(self, table: pd.DataFrame) -> None:
        super()._begin_fit(table)
        if not 0 <= self.strength <= 1:
            raise InputError("strength should be between 0 and 1.")
        if not len(table):
            raise InputError("The table has no rows.")

    def _groups(self, table: pd.DataFrame, labels: Mapping[str, Labels] | None = None) -> Groups:
        rules = as_rules(self.protected)
        if not rules:
            raise InputError(f"{type(self).__name__} needs at least one protected column.")
        return intersect(each_column(table, rules, labels))

    def _target(self) -> Target | str | None:
        if self.target is None or isinstance(self.target, str):
            return self.target
        return section("target", self.target)

    def _labels(self, table: pd.DataFrame, y: Any) -> tuple[NDArray[np.intp], list[str]]:
        """Each row's index into the distinct labels, or `NO_OUTCOME`; from `target`, else `y`."""
        target = self._target()
        if isinstance(target, Target):
            return outcomes(column_of(table, target.column), target).astype(np.intp), ["0", "1"]
        if target is not None:
            y = column_of(table, target)
        if y is None or len(y) != len(table):
            raise InputError(
                f"{type(self).__name__} needs `target`, or a `y` with one label a row."
            )
        codes, names = distinct(pd.Series(y))
        if "" in names:
            codes = np.where(codes == names.index(""), NO_OUTCOME, codes)
        return codes, names

    def _count(self, groups: Groups, labels: NDArray[np.intp], size: int) -> NDArray[np.intp]:
        """Rows by group and label. Notes the groups that lack a label, as nothing balances them."""
        cells = (groups.codes * size + labels)[labels != NO_OUTCOME]
        counts = np.bincount(cells, minlength=len(groups.names) * size).reshape(-1, size)
        lacking = (counts[:, counts.any(axis=0)] == 0).any(axis=1) & counts.any(axis=1)
        if lacking.any():
            self.notes_.append(
                f"{lacking.sum()} of the {len(counts)} groups of {groups.title} "
                f"({counts[lacking].sum():,} rows) have one outcome only, so they stay unbalanced."
            )
        return counts


class Weigher(Mitigator):
    """Adds the column `weight` after de-identification, from released cells alone."""
