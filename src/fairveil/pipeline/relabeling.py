"""Keeps l, t and `[rules]` for a target whose outcomes are changed after the privacy method."""

from __future__ import annotations

import numpy as np

from fairveil.arrays import Indexes, Mask
from fairveil.errors import GuaranteeError
from fairveil.fairness.relabeling.outcomes import Guard
from fairveil.pipeline.records import Run
from fairveil.pipeline.rules import rules_in_force
from fairveil.privacy.rules import Rulebook
from fairveil.table.assigning import with_columns


def rule_guard(made: Run, column: str) -> Guard | None:
    """None unless a rule names `column`. Each row is a class of its own."""
    book = Rulebook.of(rules_in_force(made.source.plan))
    if column not in book.columns:
        return None
    table = made.origin.table.loc[made.table.index, book.columns]

    def guard(donors: Indexes) -> tuple[Indexes, Mask]:
        written = with_columns(table, {column: table[column].take(donors).set_axis(table.index)})
        return np.arange(len(table)), ~book.allows(written)

    return guard


def diversity_guard(made: Run, column: str) -> Guard | None:
    """None unless l or t covers `column`. It tests as the methods do, and not as the verifier."""
    origin = made.origin
    asked, columns = origin.plan.privacy, origin.plan.columns
    if not asked or column not in columns.sensitive or (asked.l is None and asked.t is None):
        return None
    from fairveil.privacy.criteria import criteria_for, satisfies, tally_space

    table = origin.table.loc[made.table.index, [column, *filter(None, [columns.person])]]
    parts = [origin.guide.parts[made.source_rows]] if origin.guide else []
    alike = made.table.groupby([*columns.quasi, *parts], dropna=False, observed=True)
    classes = alike.ngroup().to_numpy()
    order = np.argsort(classes, kind="stable").astype(np.int32)
    members = np.split(order, np.bincount(classes).cumsum()[:-1])

    def guard(donors: Indexes) -> tuple[Indexes, Mask]:
        written = with_columns(table, {column: table[column].take(donors).set_axis(table.index)})
        try:
            criteria = criteria_for(written, [column], 1, asked.l, asked.c, asked.t, columns.person)
        except GuaranteeError:
            return classes, np.ones(len(classes), dtype=bool)
        space = tally_space(criteria)
        return classes, ~np.array([satisfies(criteria, rows, space) for rows in members])[classes]

    return guard
