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
from fairveil.pipeline.synthesis import is_synthetic, synthesize
from fairveil.privacy.separate import CLASS
from fairveil.progress import step
from fairveil.table.cells import WEIGHT, as_cells
from fairveil.table.groups import intersect

Rows = NDArray[np.intp]

_SMOOTHED = "Noise weakens every relation, so synthetic rows can look fairer than their source."


def _no_rows() -> Rows:
    return np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class Protected:
    """The table on its way out. Its index holds source rows, so it is never written.

    `sanitized` is what the fitted `sanitizer` made of every source row, protected columns included.
    `synthetic` is the source that the index refers to, where the rows are not the real ones.
    `classes` are anatomy's, and `covering` the cells that means stand for; both by source row.
    """

    table: pd.DataFrame
    suppressed: Rows = field(default_factory=_no_rows)
    generalized: tuple[str, ...] = ()
    deidentifier: Any = None
    weighted: bool = False
    notes: tuple[str, ...] = ()
    sanitizer: Any = None
    sanitized: pd.DataFrame | None = None
    synthetic: Source | None = None
    synthesizer: Any = None
    classes: pd.Series | None = None
    covering: pd.DataFrame | None = None

    @property
    def source_rows(self) -> Rows:
        return self.table.index.to_numpy()

    @property
    def weights(self) -> NDArray[np.float64] | None:
        return self.table[WEIGHT].to_numpy() if self.weighted else None

    def cells(self, quasi: list[str]) -> pd.DataFrame:
        """What each row's quasi-identifiers are known to lie in."""
        return (
            self.table[quasi]
            if self.covering is None
            else self.covering.loc[self.table.index, quasi]
        )

    def head(self, rows: int) -> Protected:
        return replace(self, table=self.table.head(rows))


def protect(source: Source, seed: int) -> Protected:
    prepared = prepare(source, seed)
    deidentified = deidentify(source, prepared, seed)
    return weigh(source, deidentified, seed)


def prepare(source: Source, seed: int) -> Protected:
    """The released columns, after a fairness method that comes before de-identification."""
    if is_synthetic(source.plan):
        made, method = synthesize(source, seed)
        after = prepare(made, seed)
        notes = (*method.notes_, _SMOOTHED, *after.notes)
        return replace(after, synthetic=made, synthesizer=method, notes=notes)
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
    source = release.synthetic or source
    return source if release.sanitized is None else _holding(source, release.sanitized)


def deidentify(source: Source, before: Protected, seed: int) -> Protected:
    """The last step to change a cell, so that its guarantee holds for what is written."""
    basis = basis_of(source, before)
    source = before.synthetic or source
    method = build("privacy", replace(basis, table=source.table), seed)
    table, after, person = before.table, before, basis.plan.columns.person
    if method is not None:
        if person:
            table = table.assign(**{person: source.table[person]})
        with step("De-identifying"):
            table = method.fit_transform(table)
        after = replace(
            before,
            suppressed=before.table.index.difference(table.index).to_numpy(),
            generalized=tuple(basis.plan.columns.quasi) if method.truthful else (),
            deidentifier=method,
            classes=table[CLASS] if method.guarantee == "anatomy" else None,
            covering=getattr(method, "covering_", None),
            notes=(*before.notes, *method.notes_),
        )
    table = in_notation(table[before.table.columns], after.generalized)
    return replace(after, table=pooled(table, source))


def pooled(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Safe Harbor's pooled values are numbers to the methods, and say `90+` to a reader."""
    for name in source.pools.keys() & set(table.columns):
        table[name] = source.pools[name].respell(table[name], source.labels.get(name))
    return table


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
    source = before.synthetic or source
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
        if (person := people.plan.columns.person) in people.table:
            table = table.assign(**{str(person): people.table[person]})
        table = release.deidentifier.transform(table)
    return pooled(in_notation(table, release.generalized), people)
