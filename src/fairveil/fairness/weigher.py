"""What every method that adds weights has in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from fairveil.compat import own_copy
from fairveil.description import Description
from fairveil.errors import InputError
from fairveil.fairness.base import Mitigator, TargetLike, count_outcomes
from fairveil.table.cells import WEIGHT, Labels
from fairveil.table.groups import NO_OUTCOME, ProtectedLike, as_rules
from fairveil.table.weights import relative


class Weigher(Mitigator):
    """The base of every method that adds a column of weights, and of yours: implement `weigh`.

    It runs after de-identification, and sees only how many released rows each group has with each
    outcome. So its weights can leak nothing that the cells do not show, and a cluster can run it.
    For options of your own, write an `__init__` that names these parameters too.

    Parameters
    ----------
    protected : str, list or dict
        Names, or what a plan's `[protected]` holds. Several columns are intersected.
    target : str or dict, default None
        A name, or what a plan's `[target]` holds. Without it, pass `y`.
    strength : float, default 1.0
        From 0 to 1. `weigh` applies it, and should give every row the weight 1 at 0.
    labels : dict, default None
        For each column with hierarchy labels in it, the values under each label.
    weight_column : str, default "weight"
        The name of the column that it adds.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairveil.fairness import Weigher
    >>> class Even(Weigher):
    ...     def weigh(self, counts):
    ...         return (counts.to_numpy().mean() / counts) ** self.strength
    >>> table = pd.DataFrame({"sex": list("FFFMMM"), "hired": [0, 0, 1, 0, 1, 1]})
    >>> Even("sex", "hired").fit_transform(table)["weight"].tolist()
    [0.75, 0.75, 1.5, 1.5, 0.75, 0.75]
    """

    description = Description(
        stage="weigh",
        summary=(
            "The column $weight holds a weight for each outcome in each of $groups, from the "
            "method $method."
        ),
        regional=True,
    )
    # For a subclass whose `__init__` does not set it.
    weight_column: str = WEIGHT

    def __init__(
        self,
        protected: ProtectedLike,
        target: TargetLike | None = None,
        *,
        strength: float = 1.0,
        labels: Mapping[str, Labels] | None = None,
        weight_column: str = WEIGHT,
    ) -> None:
        self.protected = protected
        self.target = target
        self.strength = strength
        self.labels = labels
        self.weight_column = weight_column

    def weigh(self, counts: pd.DataFrame) -> pd.DataFrame:
        """The weights, laid out as `counts` is: a row for each group, a column for each outcome.

        With a survey weight, `counts` are weighted, and need not be whole numbers.
        Wherever there is a row to weigh, its weight must be finite, and 0 or more.
        """
        raise NotImplementedError

    def fit(self, X: pd.DataFrame, y: Any = None, sample_weight: Any = None) -> Self:
        """With `sample_weight`, such as a survey's, multiply the weights that it adds by those."""
        self._begin_fit(X)
        if self.weight_column in X.columns:
            raise InputError(
                f"The table already has a column called {self.weight_column!r}. Give the weights "
                "another name with weight_column."
            )
        groups = self._groups(X, self.labels)
        labels, names = self._labels(X, y)
        if sample_weight is not None:
            sample_weight = np.asarray(sample_weight, dtype=np.float64)
            usable = np.isfinite(sample_weight) & (sample_weight >= 0)
            if sample_weight.shape != (len(X),) or not usable.all():
                raise InputError("sample_weight should have a number from 0 up for each row.")
        counts = count_outcomes(groups, labels, len(names), relative(sample_weight))
        rows = None if sample_weight is None else count_outcomes(groups, labels, len(names))
        return self._fit_counts(pd.DataFrame(counts, index=list(groups.keys), columns=names), rows)

    def _fit_counts(self, counts: pd.DataFrame, rows: NDArray[np.intp] | None = None) -> Self:
        """A cluster starts here, with the counts of all its regions. `rows` are unweighted."""
        self.notes_ = []
        self._note_one_sided(
            counts.to_numpy() if rows is None else rows, list(as_rules(self.protected))
        )
        weights = self.weigh(counts)
        laid_out = isinstance(weights, pd.DataFrame) and set(weights) == set(counts)
        if laid_out and len(shared := counts.index.intersection(weights.index)):
            used = weights.loc[shared, counts.columns].to_numpy(float)[counts.loc[shared] > 0]
            if (np.isfinite(used) & (used >= 0)).all():
                self.weights_ = weights
                return self
        raise InputError(
            f"{type(self).__name__}.weigh should return a DataFrame with the rows and columns of "
            "`counts`, and a finite weight from 0 up wherever there is a row to weigh."
        )

    def transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        """`X` with weights. A row with no outcome, or of a group that was not fitted, weighs 1."""
        check_is_fitted(self)
        groups = self._groups(X, self.labels)
        labels, names = self._labels(X, y)
        table = self.weights_.reindex(index=list(groups.keys), columns=names)
        table = table.astype(float).replace(np.inf, np.nan).fillna(1.0)
        weights = np.where(labels == NO_OUTCOME, 1.0, table.to_numpy()[groups.codes, labels])
        weighed = own_copy(X)
        weighed[self.weight_column] = weights
        return weighed

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        return self.fit(X, y).transform(X, y)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.append(super().get_feature_names_out(), self.weight_column)
