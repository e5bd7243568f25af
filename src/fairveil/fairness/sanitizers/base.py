"""What every sanitizer has in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from fairveil.errors import InputError
from fairveil.fairness.base import Mitigator
from fairveil.plan.sections import Target
from fairveil.table.groups import as_rules, column_of
from fairveil.table.kinds import kind_of

Indexes = NDArray[np.intp]


class Sanitizer(Mitigator):
    """A subclass implements `_learn` and `_move`. The target and protected columns never change.

    One that is `latent` replaces its columns with new ones, and needs no group to transform a row.
    """

    latent: ClassVar[bool] = False

    columns: Sequence[str] | None
    random_state: int | None

    def _learn(
        self, table: pd.DataFrame, groups: Indexes, labels: Indexes | None, rng: np.random.Generator
    ) -> None:
        """`table` has all but the target and protected columns, of which `columns_` may change.

        `groups` index `groups_`. `labels` are from 0 or `NO_OUTCOME`, and None with no target.
        """
        raise NotImplementedError

    def _move(self, table: pd.DataFrame, groups: Indexes, rng: np.random.Generator) -> pd.DataFrame:
        """The new values of `columns_`, or the latent columns, in the order of the rows."""
        raise NotImplementedError

    def _move_fitted(
        self, table: pd.DataFrame, groups: Indexes, rng: np.random.Generator
    ) -> pd.DataFrame:
        """The same for the rows that `_learn` saw, for a method that must treat those apart."""
        return self._move(table, groups, rng)

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self._begin_fit(X)
        groups = self._groups(X)
        target = self.target
        if target is not None and not isinstance(target, str):
            target = (target if isinstance(target, Target) else Target(**target)).column
        fixed = {*as_rules(self.protected), target}
        self.inputs_ = [name for name in X.columns if name not in fixed]
        self.columns_ = self._changeable(X)
        self.groups_ = list(groups.keys)
        self.seed_ = int(np.random.default_rng(self.random_state).integers(2**63))
        labels = None if self.target is None and y is None else self._labels(X, y)[0]
        self.active_ = self.latent or (self.strength > 0 and len(self.groups_) > 1)
        if self.active_:
            self._learn(self._inputs(X), groups.codes, labels, np.random.default_rng(self.seed_))
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._apply(X, fitted=False)

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        return self.fit(X, y)._apply(X, fitted=True)

    def _changeable(self, table: pd.DataFrame) -> list[str]:
        asked = [self.columns] if isinstance(self.columns, str) else self.columns
        for name in asked or ():
            if column_of(table, name).name not in self.inputs_:
                raise InputError(f"{name!r} is the target or protected, so it cannot be sanitized.")
        names = [name for name in self.inputs_ if asked is None or name in asked]
        if not names:
            raise InputError(f"{type(self).__name__} has no column to change.")
        return names

    def _inputs(self, table: pd.DataFrame) -> pd.DataFrame:
        for name in self.inputs_:
            column_of(table, name)
        return table[self.inputs_].reset_index(drop=True)

    def _apply(self, table: pd.DataFrame, fitted: bool) -> pd.DataFrame:
        check_is_fitted(self)
        inputs = self._inputs(table)
        if not self.active_ or not (len(table) or self.latent):
            return table.copy()
        groups = np.zeros(len(table), dtype=np.intp) if self.latent else self._known_groups(table)
        move = self._move_fitted if fitted else self._move
        # Rows that come one at a time must not all get the same draws.
        luck = int(pd.util.hash_pandas_object(inputs).to_numpy().sum())
        moved = move(inputs, groups, np.random.default_rng([self.seed_, luck])).set_axis(
            table.index
        )
        if self.latent:
            return pd.concat([moved, table.drop(columns=self.columns_)], axis="columns")
        result = table.copy(deep=False)
        for name in self.columns_:
            result[name] = _like(moved[name], table[name])
        return result

    def _known_groups(self, table: pd.DataFrame) -> Indexes:
        groups = self._groups(table)
        fitted = pd.Index(self.groups_).get_indexer(groups.keys)[groups.codes]
        if (fitted < 0).any():
            raise InputError(
                f"{(fitted < 0).sum():,} rows are in a group of {groups.title} that "
                f"{type(self).__name__} was not fitted on, so it cannot hide their group."
            )
        return fitted


def _like(values: pd.Series, column: pd.Series) -> pd.Series:
    """`values` in the dtype of `column`, wherever that can hold them."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        used = pd.Index(values.dropna().astype(object).unique())
        more = column.cat.add_categories(used.difference(column.cat.categories))
        return values.astype(object).astype(more.dtype)
    if column.isna().all() and values.notna().any():
        # An empty column's dtype says nothing about what the column can hold.
        return values.infer_objects()
    narrow = column.dtype.kind in "iub"
    if narrow and (values.isna().any() and isinstance(column.dtype, np.dtype)):
        return values
    if narrow and kind_of(values) == "number":
        present = values.dropna()
        if (present % 1 != 0).any() or (
            present.astype("int64").to_numpy().astype(column.dtype.type) != present
        ).any():
            return values
    return values.astype(column.dtype)
