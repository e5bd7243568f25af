"""What a sanitizer did to a table."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class GroupChange:
    protected: str
    group: str
    rows: int
    cells_changed: float
    rows_changed: float
    fidelity: float


@dataclass(frozen=True)
class Sanitizing:
    """Shares are over `columns`. A latent method has no cells to compare, so they are None.

    `diversity_*` is the share of rows that are distinct. `novel_rows` is the share that hold a pair
    of categories that never occurs in the original, and `novel_pairs` that share for the pairs of
    columns most at fault, keyed `a × b`. `collapsed` says that the rows lost most of their
    variety, or a column all of it; `notes` say how.
    """

    columns: list[str]
    latent_columns: list[str]
    fidelity: float | None
    cells_changed: float | None
    rows_changed: float | None
    by_column: dict[str, float]
    by_group: list[GroupChange]
    diversity_before: float
    diversity_after: float
    novel_rows: float | None
    novel_pairs: dict[str, float]
    collapsed: bool
    notes: list[str]
