"""What every de-identification method has in common."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from fairveil.arrays import Floats
from fairveil.description import Description
from fairveil.errors import InputError, refuse, suggest
from fairveil.table.estimator import TableEstimator
from fairveil.table.groups import column_of
from fairveil.table.hierarchy import Hierarchy, HierarchyLike, as_hierarchy


class Deidentifier(TableEstimator):
    """The base of every privacy method, and of yours: subclass it, and `register` the class.

    The run expects this of a subclass:

    - `description` says what it does. The inherited one says that it writes ranges and sets, gives
      k-anonymity, and may suppress rows. The run verifies that from the cells.
    - `__init__` takes `k` and `quasi` for k-anonymity, `l` and `sensitive` for l-diversity, or
      `epsilon`, `delta` and `rows_per_person` for differential privacy. The run fills `quasi`,
      `sensitive`, `person`, `protected`, `target`, `domains`, `rules`, `analyses`, `hierarchies`,
      `labels` and `random_state`, where it takes them. The rest are its options under `[privacy]`.
      A plan with a person column, hierarchies, or rules for drawn rows is refused unless it takes
      those.
    - `fit_transform(X)` gets the released columns and any person column. It returns a DataFrame of
      the released ones, in which each row keeps its index, and drops rows only if the description
      says `suppresses`. The guarantee covers those rows only. With "mean" cells it also sets
      `covering_`, the ranges and sets that the means stand for. With "separate" cells it adds the
      column `class`.
    - `transform(X)` gives cells to people who were not fitted, again by their index. Models are
      tested on those cells, with `*` for the quasi-identifiers of a row that it drops.
    - At the stage "synthesize", `fit_transform` gets the protected columns too, and returns new
      rows with every column but the person's. Under differential privacy it keeps `epsilon` and
      `delta` as attributes, and sets `spent_` to the (ε, δ) that it used.
    - `notes_`, if `fit_transform` sets it, lists sentences for the report.

    Examples
    --------
    >>> import fairveil, pandas as pd
    >>> class Decades(fairveil.privacy.Deidentifier):
    ...     def __init__(self, k, quasi):
    ...         self.k, self.quasi = k, quasi
    ...     def transform(self, X):
    ...         low = X[self.quasi] // 10 * 10
    ...         return X.assign(**low.map(lambda start: f"[{start}..{start + 9}]"))
    ...     def fit_transform(self, X, y=None):
    ...         classes = self.transform(X).groupby(self.quasi, observed=True)
    ...         return classes.filter(lambda rows: len(rows) >= self.k)
    >>> fairveil.register("decades", Decades)
    >>> plan = {"columns": {"quasi": ["age"]}, "privacy": {"method": "decades", "k": 2}}
    >>> fairveil.release(pd.DataFrame({"age": [31, 35, 52]}), plan).data["age"].tolist()
    ['[30..39]', '[30..39]']
    """

    description: ClassVar[Description] = Description(
        stage="deidentify", cells="range", guarantee="k-anonymity", suppresses=True
    )

    person: str | None
    quasi: Sequence[str] | None
    sensitive: Sequence[str] | None

    def _roles(self, table: pd.DataFrame) -> tuple[list[str], list[str]]:
        """The quasi-identifiers and sensitive columns. Unnamed, the former are all the others."""
        sensitive = listed_names(self.sensitive)
        quasi = listed_names(self.quasi)
        if self.quasi is None:
            quasi = [name for name in table.columns if name not in (*sensitive, self.person)]
        for name in (*quasi, *sensitive):
            column_of(table, name)
        if not quasi:
            raise InputError(f"{type(self).__name__} needs at least one quasi-identifier.")
        if self.person in (*quasi, *sensitive):
            raise InputError(f"The person column {self.person!r} cannot be quasi or sensitive too.")
        if both := set(quasi) & set(sensitive):
            raise InputError(f"{both.pop()!r} cannot be both a quasi-identifier and sensitive.")
        return quasi, sensitive

    @staticmethod
    def _weights(importance: Mapping[str, float] | None, quasi: Sequence[str]) -> Floats:
        refuse(importance_mistakes(importance or {}, quasi))
        return np.array([(importance or {}).get(name, 1) for name in quasi], dtype=np.float64)

    @staticmethod
    def _hierarchies(
        sources: Mapping[str, HierarchyLike] | None, quasi: Sequence[str]
    ) -> dict[str, Hierarchy]:
        for name in set(sources or ()) - set(quasi):
            raise InputError(
                f"{name!r} has a hierarchy but is not in quasi. {suggest(name, quasi)}"
            )
        return {name: as_hierarchy(source) for name, source in (sources or {}).items()}


def importance_mistakes(importance: Mapping[str, Any], quasi: Sequence[str]) -> Iterator[str]:
    for name, weight in importance.items():
        if name not in quasi:
            yield f"importance names {name!r}, which is not in quasi. {suggest(name, quasi)}"
        elif not (isinstance(weight, Real) and 1e-6 <= float(weight) <= 1e6):
            yield f"importance of {name!r} should be a number above 0, and at most a million."


def listed_names(names: Any) -> list[str]:
    return (
        [names] if isinstance(names, str) else list(dict.fromkeys(() if names is None else names))
    )


def check_count(name: str, value: Any, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{name} should be a whole number from 1 to {most:,}, not {value!r}.")
