"""Microaggregation (Domingo-Ferrer and Torra, 2005) over Mondrian's classes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from fairveil.arrays import Indexes
from fairveil.compat import own_copy
from fairveil.plan.sections import Protected
from fairveil.privacy.mondrian import Mondrian
from fairveil.table.domain import Domain
from fairveil.table.groups import ProtectedLike, as_rules
from fairveil.table.kinds import kind_of, positions


class Microaggregation(Mondrian):
    """Replace each class's quasi-identifiers by their mean or mode, so that dtypes survive.

    The classes are Mondrian's. A cell need not be true of its person, so `covering_` holds
    Mondrian's cells for the fitted rows, on which loss is measured.

    Parameters
    ----------
    k : int
        The fewest rows in a class.
    quasi : list of str, default None
        The quasi-identifiers: by default all but the sensitive and person columns.
    sensitive : list of str, default None
        The columns that l and t protect.
    l : int, default None
        The fewest distinct values of each sensitive column in a class.
    c : float, default None
        With `l`, asks for recursive (c, l)-diversity instead.
    t : float, default None
        The greatest earth mover's distance between a class and the whole table.
    protected : str, list or dict, default None
        Columns whose groups are cut apart first, where they are quasi-identifiers.
    person : str, default None
        The column that says whose row each is. k, l and t then count people.
    refine : bool, default False
        Whether to improve the classes by local search. They may then overlap.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairveil.privacy import Microaggregation
    >>> Microaggregation(k=2).fit_transform(pd.DataFrame({"age": [31, 35, 52, 58]}))["age"].tolist()
    [33, 33, 55, 55]
    """

    description = Mondrian.description.changed(
        cells="mean",
        title="microaggregation, after Domingo-Ferrer and Torra, 2005",
        caveats=(),
        regional=False,
    )

    def __init__(
        self,
        k: int,
        quasi: Sequence[str] | None = None,
        *,
        sensitive: Sequence[str] | None = None,
        l: int | None = None,
        c: float | None = None,
        t: float | None = None,
        protected: ProtectedLike | None = None,
        person: str | None = None,
        refine: bool = False,
    ) -> None:
        super().__init__(
            k,
            quasi,
            sensitive=sensitive,
            l=l,
            c=c,
            t=t,
            protected=protected,
            person=person,
            refine=refine,
        )

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        return self._aggregate(X, self._fit(X))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Give new rows the values of the class they fall in. The guarantee does not cover them."""
        check_is_fitted(self)
        return self._aggregate(X, self._classes_for(X))

    def _fit(self, table: pd.DataFrame) -> Indexes:
        classes = super()._fit(table)
        quasi, rules = list(self.dimensions_), as_rules(self.protected)
        self.covering_ = self._generalize(table[quasi], classes)
        self.centers_ = {name: _centers(table[name], classes, rules.get(name)) for name in quasi}
        return classes

    def _aggregate(self, table: pd.DataFrame, classes: Indexes) -> pd.DataFrame:
        table = own_copy(table)
        for name, centers in self.centers_.items():
            table[name] = centers.take(classes).set_axis(table.index)
        return table


def _centers(column: pd.Series, classes: Indexes, rule: Protected | None) -> pd.Series:
    """One value for each class, which lies in the class's own cell."""
    column = column.reset_index(drop=True)
    # The mean of two groups' codes could be the code of a third.
    if kind_of(column) == "category" or (rule is not None and rule.cut is None):
        return column.take(_commonest(Domain(column).codes(column), classes))
    places = positions(column)
    threshold = None if rule is None else rule.cut
    present = ~np.isnan(places)
    counted = present == present[_commonest(~present, classes)][classes]
    if threshold is not None:
        sides = np.where(present, places >= threshold, 2)[counted]
        counted[counted] = sides == sides[_commonest(sides, classes[counted])][classes[counted]]
    return _means(column[counted], classes[counted], whole=not (places[present] % 1).any())


def _commonest(codes: NDArray[Any], classes: Indexes) -> Indexes:
    """For each class, a row that holds its commonest code. A tie goes to the lowest code."""
    stride = int(codes.max()) + 1
    keys = classes.astype(np.int64) * stride + codes
    pairs, rows, counts = np.unique(keys, return_index=True, return_counts=True)
    owners = pairs // stride
    return rows[np.lexsort([-counts, owners])][np.flatnonzero(np.diff(owners, prepend=-1))]


def _means(column: pd.Series, classes: Indexes, whole: bool) -> pd.Series:
    if kind_of(column) == "date" and whole and (zone := column.dt.tz) is not None:
        days = _means(column.dt.tz_localize(None), classes, whole)
        first = np.ones(len(days), dtype=bool)
        return days.dt.tz_localize(zone, ambiguous=first, nonexistent="shift_forward")
    grouped = column.groupby(classes)
    low, high, means = grouped.min(), grouped.max(), grouped.mean()
    if whole:
        means = means.dt.round("D") if kind_of(column) == "date" else means.round()
    # Floating point can carry a mean just past its class's ends.
    inside = ((means > low) & (means < high)).fillna(False)
    centers = high.where((means >= high).fillna(False), low)
    centers[inside] = means[inside].astype(column.dtype)
    return centers
