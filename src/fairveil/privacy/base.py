"""What every de-identification method has in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import pandas as pd

from fairveil.errors import InputError, suggest
from fairveil.table.estimator import TableEstimator
from fairveil.table.groups import column_of
from fairveil.table.hierarchy import Hierarchy, HierarchyLike, as_hierarchy


class Deidentifier(TableEstimator):
    """`fit_transform` returns the table to publish; its guarantee covers those rows only."""

    # `tune` exchanges only methods with the same guarantee.
    guarantee: ClassVar[str] = "k-anonymity"

    # Whether each cell is true of its own row.
    truthful: ClassVar[bool] = True

    person: str | None
    quasi: Sequence[str] | None
    sensitive: Sequence[str] | None

    def _roles(self, table: pd.DataFrame) -> tuple[list[str], list[str]]:
        """The quasi-identifiers and sensitive columns. Unnamed, the former are all the others."""
        sensitive = _listed(self.sensitive)
        quasi = _listed(self.quasi)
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
    def _hierarchies(
        sources: Mapping[str, HierarchyLike] | None, quasi: Sequence[str]
    ) -> dict[str, Hierarchy]:
        for name in set(sources or ()) - set(quasi):
            raise InputError(
                f"{name!r} has a hierarchy but is not in quasi. {suggest(name, quasi)}"
            )
        return {name: as_hierarchy(source) for name, source in (sources or {}).items()}


def _listed(names: Any) -> list[str]:
    return (
        [names] if isinstance(names, str) else list(dict.fromkeys(() if names is None else names))
    )
