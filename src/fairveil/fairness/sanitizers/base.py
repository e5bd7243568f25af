"""What every sanitizer has in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fairveil.arrays import Indexes
from fairveil.compat import TEXT, as_text, own_copy
from fairveil.description import Description
from fairveil.errors import InputError
from fairveil.fairness.base import Mitigator, TargetLike
from fairveil.table.groups import ProtectedLike, as_rules, column_of
from fairveil.table.kinds import kind_of


class Sanitizer(Mitigator):
    """The base of every sanitizer, and of yours: implement `learn` and `move`.

    A sanitizer changes the other columns so that they hide the group. The protected columns never
    change, and the target only if `columns` names it. For options of your own, write an `__init__`
    that names these parameters too.

    Parameters
    ----------
    protected : str, list or dict
        Names, or what a plan's `[protected]` holds. Several columns are intersected.
    target : str or dict, default None
        A name, or what a plan's `[target]` holds. Without it, `fit` takes `y`.
    strength : float, default 1.0
        From 0, which leaves the table alone, to 1.
    columns : list of str, default None
        Those that may change: by default all but the target and the protected ones.
    random_state : int, default None
        Seeds the `rng` that `learn` and `move` are given.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairveil.fairness import Sanitizer
    >>> class Centre(Sanitizer):
    ...     def learn(self, table, groups, labels, rng):
    ...         numbers = table[self.columns_]
    ...         self.shifts_ = (numbers.mean() - numbers.groupby(groups).mean()).to_numpy()
    ...     def move(self, table, groups, rng):
    ...         return table[self.columns_] + self.strength * self.shifts_[groups]
    >>> table = pd.DataFrame({"sex": list("FFMM"), "pay": [10, 20, 30, 40]})
    >>> Centre("sex").fit_transform(table)["pay"].tolist()
    [20, 30, 20, 30]
    """

    description = Description(
        stage="sanitize",
        cells="changed",
        summary="Bias among $groups was mitigated with the method $method.",
    )

    def __init__(
        self,
        protected: ProtectedLike,
        target: TargetLike | None = None,
        *,
        strength: float = 1.0,
        columns: Sequence[str] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.protected = protected
        self.target = target
        self.strength = strength
        self.columns = columns
        self.random_state = random_state

    def __init_subclass__(cls, **options: Any) -> None:
        # Older subclasses may use `description` for something else, or set `latent`.
        if not isinstance(cls.description, Description):
            cls.description = next(
                one
                for base in cls.__mro__
                if isinstance(one := getattr(base, "description", None), Description)
            )
        if vars(cls).get("latent") is True:
            cls.description = cls.description.changed(cells="latent")
        super().__init_subclass__(**options)

    @property
    def latent(self) -> bool:
        """Whether it replaces its columns with new ones, and transforms rows of any group."""
        return self.description.cells == "latent"

    def learn(
        self, table: pd.DataFrame, groups: Indexes, labels: Indexes | None, rng: np.random.Generator
    ) -> None:
        """Fit whatever `move` will need.

        `table` has all but the target and protected columns, of which `columns_` may change.
        `groups` and `labels` number each row's group and outcome from 0. A row with no outcome
        has the label -1, and with no target `labels` is None. A target that may change is one of
        the columns, and `labels` is None then too.
        """
        raise NotImplementedError

    def move(self, table: pd.DataFrame, groups: Indexes, rng: np.random.Generator) -> pd.DataFrame:
        """A frame with the new values of `columns_`, in the order of the rows."""
        raise NotImplementedError

    def _move_fitted(
        self, table: pd.DataFrame, groups: Indexes, rng: np.random.Generator
    ) -> pd.DataFrame:
        """The same for the rows that `learn` saw, for a method that must treat those apart."""
        return self.move(table, groups, rng)

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self._begin_fit(X)
        groups = self._groups(X)
        outcome = self._name_of_target()
        moves = not self.latent and outcome in (self._asked() or ())
        fixed = {*as_rules(self.protected), None if moves else outcome}
        self.inputs_ = [name for name in X.columns if name not in fixed]
        self.columns_ = self._changeable(X)
        self.groups_ = list(groups.keys)
        self.seed_ = int(np.random.default_rng(self.random_state).integers(2**63))
        labels = None if moves or (self.target is None and y is None) else self._labels(X, y)[0]
        self.active_ = self.latent or (self.strength > 0 and len(self.groups_) > 1)
        # A method sets this where it sees its own training collapse.
        self.collapsed_ = False
        if self.active_:
            self.learn(self._inputs(X), groups.codes, labels, np.random.default_rng(self.seed_))
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._apply(X, fitted=False)

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        return self.fit(X, y)._apply(X, fitted=True)

    def _asked(self) -> Sequence[str] | None:
        return [self.columns] if isinstance(self.columns, str) else self.columns

    def _changeable(self, table: pd.DataFrame) -> list[str]:
        asked = self._asked()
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
        groups = self._groups_to_move(table)
        move = self._move_fitted if fitted else self.move
        # Rows that come one at a time must not all get the same draws.
        luck = int(pd.util.hash_pandas_object(inputs).to_numpy().sum())
        moved = move(inputs, groups, np.random.default_rng([self.seed_, luck]))
        whole = isinstance(moved, pd.DataFrame) and len(moved) == len(table)
        if not (whole and (self.latent or set(self.columns_) <= set(moved.columns))):
            raise InputError(
                f"{type(self).__name__}.move should return a DataFrame with a row for each row "
                "that it is given, and every column of `columns_`."
            )
        moved = moved.set_axis(table.index)
        if self.latent:
            return pd.concat([moved, table.drop(columns=self.columns_)], axis="columns")
        result = own_copy(table)
        for name in self.columns_:
            result[name] = _like(moved[name], table[name])
        return result

    def _groups_to_move(self, table: pd.DataFrame) -> Indexes:
        return np.zeros(len(table), dtype=np.intp) if self.latent else self._known_groups(table)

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
    if column.dtype == TEXT and pd.api.types.infer_dtype(column) == "string":
        return as_text(values)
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
