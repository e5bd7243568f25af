"""Mondrian (LeFevre, DeWitt and Ramakrishnan, 2006), choosing each cut by the loss it leaves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from fairveil.compat import own_copy
from fairveil.privacy.base import Deidentifier
from fairveil.privacy.criteria import Ints, criteria_for
from fairveil.privacy.loss import cell_losses
from fairveil.privacy.mondrian.dimensions import TreeDimension, dimension_of, space_of
from fairveil.privacy.mondrian.partition import Partition
from fairveil.privacy.mondrian.refining import refine
from fairveil.privacy.promise import BLOCK, Guide
from fairveil.table.cells import ANYTHING, as_cells, cell_column
from fairveil.table.coverage import Coverage
from fairveil.table.domain import Domain
from fairveil.table.groups import ProtectedLike, as_rules, column_of, groups_of
from fairveil.table.hierarchy import HierarchyLike


class Mondrian(Deidentifier):
    """Generalize quasi-identifiers to ranges and sets, so that every class meets k, l and t.

    `fit` raises GuaranteeError where even the whole table, as one class, falls short.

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
    hierarchies : dict, default None
        For a column, a file in ARX's layout or its rows.
    protected : str, list or dict, default None
        Columns whose groups are cut apart first, where they are quasi-identifiers.
    person : str, default None
        The column that says whose row each is. k, l and t then count people.
    refine : bool, default False
        Whether to improve the classes by local search. They may then overlap.
    importance : dict, default None
        For a quasi-identifier, how many times its loss counts. For the others, once.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairveil.privacy import Mondrian
    >>> Mondrian(k=2).fit_transform(pd.DataFrame({"age": [31, 35, 52, 58]}))["age"].tolist()
    ['[31..35]', '[31..35]', '[52..58]', '[52..58]']
    """

    description = Deidentifier.description.changed(
        suppresses=False,
        title="Mondrian, after LeFevre, DeWitt and Ramakrishnan, 2006",
        caveats=(
            "A range or set is as tight as its class allows, so its ends occur in it, as do all "
            "the members of a set that has no order.",
        ),
        regional=True,
    )

    # In a region of a cluster: each column's counts in the whole table, which loss and t go by.
    _whole: Mapping[str, pd.Series] | None = None
    # Beside related tables or after earlier releases. Each table then has a `BLOCK` column.
    _guide: Guide | None = None
    # For a subclass whose constructor does not take them, and for what was pickled without.
    refine = False
    importance: Mapping[str, float] | None = None
    # Once refined: the pairs of a leaf of the tree, and a class that took in rows of it.
    _heirs: NDArray[np.intp] | None = None

    def __init__(
        self,
        k: int,
        quasi: Sequence[str] | None = None,
        *,
        sensitive: Sequence[str] | None = None,
        l: int | None = None,
        c: float | None = None,
        t: float | None = None,
        hierarchies: Mapping[str, HierarchyLike] | None = None,
        protected: ProtectedLike | None = None,
        person: str | None = None,
        refine: bool = False,
        importance: Mapping[str, float] | None = None,
    ) -> None:
        self.k = k
        self.quasi = quasi
        self.sensitive = sensitive
        self.l = l
        self.c = c
        self.t = t
        self.hierarchies = hierarchies
        self.protected = protected
        self.person = person
        self.refine = refine
        self.importance = importance

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        classes = self._fit(X)
        return self._generalize(X, classes)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Give new rows the cells of the class they fall in, and `*` where that would be untrue.

        The guarantee is about the fitted rows. It does not cover these. Refined classes overlap, so
        a row takes the nearby one that suits it best, which need not be a fitted row's own.
        """
        check_is_fitted(self)
        table = self._generalize(X, self._classes_for(X))
        for name, dimension in self.dimensions_.items():
            coverage = Coverage(table[name], Domain(X[name]), dimension.labels)
            index, texts = table[name].cat.codes.to_numpy(), list(table[name].cat.categories)
            index = np.where(coverage.true_of(X[name]), index, len(texts))
            cells = cell_column(index, [*texts, ANYTHING, ""], X[name])
            table[name] = cells.cat.remove_unused_categories()
        return table

    def _locate(self, table: pd.DataFrame) -> NDArray[np.intp]:
        """The class that the fitted cuts lead each row to."""
        return self.partition_.locate(self._encode(table))

    def _classes_for(self, table: pd.DataFrame) -> NDArray[np.intp]:
        """Of the classes that took in the fitted rows of a row's leaf, the truest and tightest."""
        leaves = self._locate(table)
        if self._heirs is None:
            return leaves
        first, last = (np.searchsorted(self._heirs[:, 0], leaves + end) for end in (0, 1))
        rows = np.repeat(np.arange(len(table)), last - first)
        starts = (last - first).cumsum() - (last - first)
        classes = self._heirs[np.arange(len(rows)) + (first - starts)[rows], 1]
        costs = np.zeros(len(rows))
        for name, dimension in self.dimensions_.items():
            (index, texts), own = self.cells_[name], Domain(table[name])
            fitted, new = (
                Coverage(pd.Series(texts, dtype=object), one, dimension.labels)
                for one in (dimension.domain, own)
            )
            cells = fitted.rows[index[classes]]
            true = new.allows(cells, own.codes(table[name])[rows])
            costs += np.where(true, cell_losses(fitted)[cells], len(self.dimensions_) + 1)
        return classes[np.lexsort((costs, rows))[starts]]

    def _fit(self, table: pd.DataFrame) -> NDArray[np.intp]:
        self._begin_fit(table)
        whole, guide = self._whole, self._guide
        quasi, sensitive = self._roles(table)
        hierarchies = self._hierarchies(self.hierarchies, quasi)
        earlier = guide.earlier if guide else ()
        criteria = criteria_for(
            table, sensitive, self.k, self.l, self.c, self.t, self.person, whole, earlier
        )
        # Cutting on a column that is withheld or sensitive would spell it out in the ranges.
        rules = {name: rule for name, rule in as_rules(self.protected).items() if name in quasi}
        self.dimensions_ = {
            name: TreeDimension(
                table[name], hierarchies[name], rules.get(name), (whole or {}).get(name)
            )
            if name in hierarchies
            else dimension_of(table[name], (whole or {}).get(name))
            for name in quasi
        }
        codes = self._encode(table)
        groups = {
            name: groups_of(as_cells(table[name]), rule).codes for name, rule in rules.items()
        }
        space = space_of(list(self.dimensions_.values()), codes)
        space = space._replace(weights=self._weights(self.importance, quasi))
        apart = {len(quasi): guide.blocks} if guide else {}
        apart |= {quasi.index(name): members for name, members in groups.items()}
        self.partition_ = partition = Partition(space, criteria, apart)
        classes, order, starts = partition.classes(), partition.order, partition.starts
        self._heirs = None
        if self.refine:
            leaves = classes
            classes = refine(space, criteria, leaves, partition.kinds(groups.values()))
            self._heirs = np.column_stack(
                np.divmod(np.unique(leaves * len(table) + classes), len(table))
            )
            order = np.argsort(classes, kind="stable").astype(np.int32)
            starts = np.flatnonzero(np.diff(classes[order], prepend=-1))
        self.cells_ = {
            name: dimension.cells(column[order], starts)
            for (name, dimension), column in zip(self.dimensions_.items(), codes, strict=False)
        }
        self._note_merges(groups, order, starts)
        del partition.order
        return classes

    def _note_merges(
        self, groups: Mapping[str, NDArray[np.intp]], order: Ints, starts: NDArray[np.intp]
    ) -> None:
        for name, members in groups.items():
            ordered = members[order]
            mixed = np.minimum.reduceat(ordered, starts) != np.maximum.reduceat(ordered, starts)
            if mixed.any():
                rows = np.diff(starts, append=len(order))[mixed].sum()
                self._note(
                    "groups_merged",
                    f"Some groups of {name!r} could not meet the guarantee alone, so {rows:,} "
                    "rows are in classes that merge groups.",
                    [name],
                )
        if len(starts) == 1:
            self._note(
                "one_class",
                "No cut met the guarantee, so all rows are one class and the quasi-identifiers "
                "tell a recipient nothing. A lower k or l, or a higher t, would keep more.",
            )

    def _encode(self, table: pd.DataFrame) -> Ints:
        codes = np.empty((len(self.dimensions_) + bool(self._guide), len(table)), dtype=np.int32)
        for row, (name, dimension) in zip(codes, self.dimensions_.items(), strict=False):
            row[:] = dimension.encode(column_of(table, name))
        if self._guide:
            codes[-1] = table[BLOCK]
        return codes

    def _generalize(self, table: pd.DataFrame, classes: NDArray[np.intp]) -> pd.DataFrame:
        table = own_copy(table)
        for name, (index, texts) in self.cells_.items():
            table[name] = cell_column(index[classes], texts, table[name])
        return table
