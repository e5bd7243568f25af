"""What a run has made so far."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairveil.arrays import Floats, Indexes
from fairveil.findings import Note
from fairveil.pipeline.columns import ColumnRecord, column_records
from fairveil.pipeline.sanitizing import sanitizes_target, with_latent_roles
from fairveil.pipeline.source import Source, source_of
from fairveil.plan import Plan
from fairveil.table.assigning import with_columns
from fairveil.table.cells import CLASS
from fairveil.table.groups import NO_OUTCOME
from fairveil.table.weights import relative


@dataclass(frozen=True)
class Run:
    """`table` holds the released cells. Its index is the rows of `origin`, and is never written.

    `synthetic` is the rows that were drawn in place of the source's, and `sanitized` what the
    sanitizer made of every row, protected columns included. `relabeled` is the target as it is
    released, `classes` those of separate cells, `covering` the ranges that means stand for, and
    `codes` the people's; all by row of `origin`. The four methods are fitted ones.
    `survey` is the survey weights as they are released, and `households` the households' codes.
    `weight_column` names the weights in `table`. Each of `related` is the run of one such table.
    """

    source: Source
    table: pd.DataFrame
    seed: int = 0
    suppressed: Indexes = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    generalized: tuple[str, ...] = ()
    weight_column: str | None = None
    notes: tuple[Note, ...] = ()
    synthetic: Source | None = None
    sanitized: pd.DataFrame | None = None
    classes: pd.Series | None = None
    covering: pd.DataFrame | None = None
    codes: pd.Series | None = None
    synthesizer: Any = None
    sanitizer: Any = None
    deidentifier: Any = None
    relabeled: pd.Series | None = None
    relabeler: Any = None
    survey: pd.Series | None = None
    households: pd.Series | None = None
    related: dict[str, Run] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Source, seed: int) -> Run:
        survey = None if source.survey_weights is None else pd.Series(source.survey_weights)
        return cls(source, source.table[source.released], seed, survey=survey)

    @property
    def origin(self) -> Source:
        """The rows that the release is of: the source's, or the synthetic ones."""
        return self.synthetic or self.source

    @cached_property
    def basis(self) -> Source:
        """The table that the released cells are true of: the origin, as sanitized or relabeled."""
        if (target := self.relabeled) is not None:
            return source_of(
                with_columns(self.origin.table, {str(target.name): target}), self.origin
            )
        return self.origin if self.sanitized is None else holding(self.origin, self.sanitized)

    @cached_property
    def published(self) -> pd.DataFrame:
        """All that is published, in one table."""
        columns = self.source.plan.columns
        added = [
            (CLASS, self.classes),
            (columns.person, self.codes),
            (columns.household, self.households),
            (columns.survey_weight, self.survey),
        ]
        return with_columns(self.table, {n: cells for n, cells in added if n and cells is not None})

    @property
    def published_related(self) -> dict[str, pd.DataFrame]:
        return {name: events.published for name, events in self.related.items()}

    @property
    def columns(self) -> list[ColumnRecord]:
        """Each column's role and treatment."""
        return column_records(self.source, self.basis.released)

    @property
    def source_rows(self) -> Indexes:
        return self.table.index.to_numpy()

    @property
    def weighted(self) -> bool:
        return self.weight_column is not None

    @property
    def weights(self) -> Floats | None:
        return self.table[self.weight_column].to_numpy() if self.weighted else None

    @property
    def survey_weights(self) -> Floats | None:
        """Of each released row. Another tool's file that has none takes its source rows'."""
        if self.survey is not None:
            return self.survey.loc[self.table.index].to_numpy()
        own = self.origin.survey_weights
        return None if own is None else own[self.source_rows]

    @property
    def sample_weight(self) -> Floats | None:
        """What a recipient trains with. A weigher's column has the survey's weights in it."""
        return self.weights if self.weighted else relative(self.survey_weights)

    def without_weights(self) -> Run:
        table = self.table.drop(columns=self.weight_column) if self.weighted else self.table
        return replace(self, table=table, weight_column=None)

    @property
    def labels_changed(self) -> float:
        """The share of the released outcomes that are not their row's."""
        before, after, rows = self.origin.outcomes, self.basis.outcomes, self.source_rows
        if before is None or before is after:
            return 0.0
        return float((before != after)[rows].sum() / max((before[rows] != NO_OUTCOME).sum(), 1))

    def under(self, plan: Plan) -> Run:
        """The same rows, for a plan whose methods have been the same so far."""
        if plan is self.source.plan:
            return self
        drawn, fairness = self.synthetic, plan.to_dict().get("fairness")
        drawn = drawn and drawn.under(drawn.plan.changed(fairness=fairness))
        return replace(self, source=self.source.under(plan), synthetic=drawn)


def holding(source: Source, sanitized: pd.DataFrame) -> Source:
    """The source's people with their sanitized cells, and roles for any latent columns."""
    if sanitizes_target(source.plan):
        return source_of(sanitized, source)
    return replace(source, table=sanitized, plan=with_latent_roles(source.plan, list(sanitized)))
