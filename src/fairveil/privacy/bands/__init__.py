"""Full-domain generalization with suppression (Samarati, 2001; Sweeney, 2002)."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fairveil.arrays import Mask
from fairveil.compat import own_copy
from fairveil.errors import InputError
from fairveil.plan.sections import Protected
from fairveil.privacy.bands.ladder import Ladder
from fairveil.privacy.bands.search import MAX_NODES, Search
from fairveil.privacy.bands.suppression import Suppressor
from fairveil.privacy.base import Deidentifier
from fairveil.privacy.criteria import criteria_for
from fairveil.progress import step
from fairveil.table.cells import as_cells
from fairveil.table.groups import ProtectedLike, as_rules, column_of, groups_of
from fairveil.table.hierarchy import HierarchyLike


class Bands(Deidentifier):
    """Generalize each quasi-identifier to one level for the whole table, at the least NCP.

    Rows of classes that still fall short are suppressed. `levels_` holds each column's level,
    where 0 is the exact value.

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
        For a column, a file in ARX's layout or its rows. A column without one gets round ranges,
        calendar ranges, or sets.
    protected : str, list or dict, default None
        Columns whose groups are kept apart, where the guarantee allows it.
    person : str, default None
        The column that says whose row each is. k, l and t then count people.
    suppression : float, default 0.05
        The largest share of rows that may be dropped.
    importance : dict, default None
        For a quasi-identifier, how many times its loss counts. For the others, once.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairveil.privacy import Bands
    >>> Bands(k=2).fit_transform(pd.DataFrame({"age": [31, 35, 52, 58]}))["age"].tolist()
    ['[30..39]', '[30..39]', '[50..59]', '[50..59]']
    """

    description = Deidentifier.description.changed(
        title="full-domain generalization, after Samarati, 2001, and Sweeney, 2002"
    )

    ladders_: dict[str, Ladder]
    levels_: dict[str, int]
    # For a subclass whose constructor does not take it.
    importance: Mapping[str, float] | None = None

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
        suppression: float = 0.05,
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
        self.suppression = suppression
        self.importance = importance

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        """The rows that are not suppressed, with their index."""
        kept = self._fit(X)
        return self.transform(X[kept])

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Give new rows the fitted levels. None is suppressed, and no guarantee covers them."""
        check_is_fitted(self)
        cells = {
            name: ladder.cells(column_of(X, name), self.levels_[name])
            for name, ladder in self.ladders_.items()
        }
        table = own_copy(X)
        for name, column in cells.items():
            table[name] = column
        return table

    def _fit(self, table: pd.DataFrame) -> Mask:
        self._begin_fit(table)
        if not isinstance(self.suppression, numbers.Real) or not 0 <= self.suppression <= 1:
            raise InputError("suppression is a share of the rows, from 0 to 1: 0.05 is 5%.")
        quasi, sensitive = self._roles(table)
        hierarchies = self._hierarchies(self.hierarchies, quasi)
        criteria = criteria_for(
            table, sensitive, self.k, self.l, self.c, self.t, person=self.person
        )
        rules = {name: rule for name, rule in as_rules(self.protected).items() if name in quasi}
        self.ladders_ = {
            name: Ladder(table[name], hierarchies.get(name), rules.get(name)) for name in quasi
        }
        codes = {name: ladder.domain.codes(table[name]) for name, ladder in self.ladders_.items()}
        limit = int(round(self.suppression * len(table), 6))
        importance = self._weights(self.importance, quasi)
        suppressor = Suppressor(pd.DataFrame(codes), criteria, self.t, limit, importance)
        with step("Searching for the best bands"):
            search = self._search(suppressor, rules)
        assert search.best is not None, "one class of all rows meets the criteria"
        levels = search.levels(search.best)
        self.levels_ = {name: level.number for name, level in zip(quasi, levels, strict=True)}
        kept = suppressor.suppression(levels).kept[suppressor.rows]
        self._note_search(search, kept)
        for name, rule in rules.items():
            self._note_groups(table[name], name, rule, kept)
        return kept

    def _search(self, suppressor: Suppressor, rules: Mapping[str, Protected]) -> Search:
        """Find the levels of least loss, keeping protected groups apart where the guarantee allows.

        It tries all the protected columns together; failing that, each in turn.
        """
        free = {name: ladder.levels for name, ladder in self.ladders_.items()}
        apart = {name: self.ladders_[name].apart(rule) for name, rule in rules.items()}
        search = Search(suppressor, list((free | apart).values()))
        if search.best is None and len(apart) > 1:
            for name, levels in apart.items():
                attempt = Search(suppressor, list((free | {name: levels}).values()))
                if attempt.best is not None:
                    search, free[name] = attempt, levels
        return Search(suppressor, list(free.values())) if search.best is None else search

    def _note_search(self, search: Search, kept: Mask) -> None:
        if not search.optimal:
            cause = (
                f"more than the {MAX_NODES:,} that are searched in full"
                if search.size > MAX_NODES
                else "too many to search in full on a table of this size"
            )
            self._note(
                "heuristic",
                f"There are {search.size:,} choices of levels, {cause}, so a heuristic chose. "
                "The guarantee holds, but other levels may lose less.",
            )
        if not kept.all():
            self._note(
                "rows_suppressed",
                f"{(~kept).sum():,} rows were in classes that fell short, and were suppressed.",
            )
        if all(self.levels_[n] == len(ladder.levels) - 1 for n, ladder in self.ladders_.items()):
            self._note(
                "one_class",
                "Every quasi-identifier became `*` and tells a recipient nothing. A lower k or l, "
                "or a higher t or suppression, would keep more.",
            )

    def _note_groups(self, column: pd.Series, name: str, rule: Protected, kept: Mask) -> None:
        if self.levels_[name] not in [level.number for level in self.ladders_[name].apart(rule)]:
            self._note(
                "groups_merged",
                f"No levels were found that keep the groups of {name!r} apart within the "
                "suppression limit, so its cells merge groups.",
                [name],
            )
        groups = groups_of(as_cells(column), rule)
        shown = np.bincount(groups.codes[kept], minlength=len(groups.known))
        if lost := int((groups.known & (shown == 0)).sum()):
            self._note(
                "groups_suppressed",
                f"Every row of {lost:,} of the groups of {name!r} was suppressed.",
                [name],
            )
