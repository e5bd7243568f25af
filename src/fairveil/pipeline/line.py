"""The line from a source to the table to publish: sanitize, de-identify, weigh, shuffle."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.pipeline.checks import is_weighted
from fairveil.pipeline.registry import build
from fairveil.pipeline.sanitizing import (
    in_scope,
    is_latent,
    latent_among,
    sanitizer_class,
    with_latent_roles,
)
from fairveil.pipeline.source import Source
from fairveil.progress import step
from fairveil.table.cells import WEIGHT, as_cells
from fairveil.table.groups import intersect

Rows = NDArray[np.intp]


def _no_rows() -> Rows:
    return np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class Protected:
    """The table on its way out. Its index holds source rows, so it is never written.

    `sanitized` is what the fitted `sanitizer` made of every source row, protected columns included.
    """

    table: pd.DataFrame
    suppressed: Rows = field(default_factory=_no_rows)
    generalized: tuple[str, ...] = ()
    deidentifier: Any = None
    weighted: bool = False
    notes: tuple[str, ...] = ()
    sanitizer: Any = None
    sanitized: pd.DataFrame | None = None

    @property
    def source_rows(self) -> Rows:
        return self.table.index.to_numpy()

    @property
    def weights(self) -> NDArray[np.float64] | None:
        return self.table[WEIGHT].to_numpy() if self.weighted else None

    def head(self, rows: int) -> Protected:
        return replace(self, table=self.table.head(rows))


def protect(source: Source, seed: int) -> Protected:
    return weigh(source, deidentify(source, prepare(source, seed), seed), seed)


def prepare(source: Source, seed: int) -> Protected:
    """The released columns, after a fairness method that comes before de-identification."""
    if sanitizer_class(source.plan):
        return _sanitize(source, seed)
    method = None if is_weighted(source.plan) else build("fairness", source, seed)
    if method is None:
        return Protected(source.table[source.released])
    with step("Mitigating bias"):
        table = method.fit_transform(seen_by_mitigation(source))
    return Protected(table[source.released], notes=tuple(method.notes_))


def seen_by_mitigation(source: Source) -> pd.DataFrame:
    seen = (*source.released, *source.plan.protected)
    return source.table[[name for name in source.table if name in seen]]


def _sanitize(source: Source, seed: int) -> Protected:
    if is_latent(source.plan) and (taken := latent_among(source.table)):
        raise InputError(
            f"The table has a column {taken[0]!r}, and latent columns need that name. Rename it."
        )
    method = build("fairness", source, seed).set_params(columns=in_scope(source.plan))
    with step("Sanitizing"):
        table = method.fit_transform(seen_by_mitigation(source))
    after = _holding(source, table)
    notes = tuple(method.notes_)
    return Protected(table[after.released], notes=notes, sanitizer=method, sanitized=table)


def _holding(source: Source, table: pd.DataFrame) -> Source:
    return replace(source, table=table, plan=with_latent_roles(source.plan, list(table.columns)))


def basis_of(source: Source, release: Protected) -> Source:
    """The table that the release's cells are true of: the sanitized one, or else the source."""
    return source if release.sanitized is None else _holding(source, release.sanitized)


def deidentify(source: Source, before: Protected, seed: int) -> Protected:
    """The last step to change a cell, so that its guarantee holds for what is written."""
    source = basis_of(source, before)
    method = build("privacy", source, seed)
    table, after = before.table, before
    if method is not None:
        with step("De-identifying"):
            table = method.fit_transform(table)
        after = replace(
            before,
            suppressed=before.table.index.difference(table.index).to_numpy(),
            generalized=tuple(source.plan.columns.quasi),
            deidentifier=method,
            notes=(*before.notes, *method.notes_),
        )
    return replace(after, table=in_notation(table, after.generalized))


def in_notation(table: pd.DataFrame, generalized: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: cells if name in generalized else as_cells(cells) for name, cells in table.items()},
        index=table.index,
        copy=False,
    )


def weigh(source: Source, before: Protected, seed: int) -> Protected:
    """The method sees the released cells and nothing else, so its weights can leak nothing more."""
    if not is_weighted(source.plan):
        return before
    method = build("fairness", source, seed)
    table = method.fit_transform(before.table)
    return replace(before, table=table, weighted=True, notes=(*before.notes, *method.notes_))


def shuffle(source: Source, before: Protected, seed: int) -> Protected:
    """A seed is easy to guess, so the order depends on the private digest of the source too."""
    order = np.random.default_rng([seed, source.digest]).permutation(len(before.table))
    return replace(before, table=before.table.take(order))


def sanitize_others(release: Protected, people: Source) -> Source:
    """People who were not in the release, as its sanitizer changes them.

    It cannot hide a group that it never saw, so those in one are left out.
    """
    method = release.sanitizer
    if method is None:
        return people
    if not method.latent:
        groups = intersect(people.groups)
        seen = np.array([key in method.groups_ for key in groups.keys], dtype=bool)
        people = people.take(np.flatnonzero(seen[groups.codes]))
    return _holding(people, method.transform(seen_by_mitigation(people)))


def replay(release: Protected, people: Source) -> pd.DataFrame:
    """The cells that the fitted de-identifier gives to people who were not in the release."""
    table = people.table[people.released]
    if release.deidentifier is not None:
        table = release.deidentifier.transform(table)
    return in_notation(table, release.generalized)
