"""Describes what a release did to each column, and the weights that it gave."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from fairveil.pipeline.line import Protected
from fairveil.pipeline.registry import method_class
from fairveil.pipeline.sanitizing import changeable, in_scope, is_latent, untrue_columns
from fairveil.pipeline.source import Source
from fairveil.pipeline.synthesis import is_synthetic
from fairveil.pipeline.verification import blurred_columns
from fairveil.plan import Plan
from fairveil.results import ColumnRecord, Role, Treatment, Weight
from fairveil.table.cells import WEIGHT
from fairveil.table.groups import NO_OUTCOME, each_column, intersect


def column_record(source: Source, name: str) -> ColumnRecord:
    plan = source.plan
    roles: dict[Role, list[str]] = {
        "target": [plan.target.column] if plan.target else [],
        "quasi": plan.columns.quasi,
        "sensitive": plan.columns.sensitive,
        "keep": plan.columns.keep,
        "person": [plan.columns.person] if plan.columns.person else [],
        "identifier": plan.columns.identifiers,
    }
    role: Role = next((role for role, names in roles.items() if name in names), "unlisted")
    treatment: Treatment = "unchanged" if name in plan.released else "withheld"
    method, harbor = method_class("privacy", plan), plan.safe_harbor
    if role == "person" and plan.columns.person_codes:
        treatment = "coded"
    elif name in plan.released and is_synthetic(plan):
        return ColumnRecord(name, source.types[name], role, name in plan.protected, "synthetic")
    elif name in blurred_columns(plan):
        treatment = "averaged" if role == "quasi" else "separated"
    elif role == "quasi" and method and method.truthful:
        treatment = "generalized"
    elif name in plan.released and harbor:
        treated = (*harbor.zip, *harbor.dates, *harbor.birth_dates, *harbor.ages)
        treatment = "coarsened" if name in treated else treatment
    if name in untrue_columns(plan):
        both = treatment in ("generalized", "averaged")
        treatment = "sanitized and generalized" if both else "sanitized"
        if is_latent(plan):
            treatment = "replaced"
    return ColumnRecord(name, source.types[name], role, name in plan.protected, treatment)


def latent_records(source: Source, basis: Source) -> list[ColumnRecord]:
    role: Role = "quasi" if source.plan.columns.quasi else "keep"
    added = [name for name in basis.released if name not in source.table]
    return [ColumnRecord(name, "number", role, False, "latent") for name in added]


def left_readable(plan: Plan) -> Iterator[str]:
    """The ways in which the plan itself lets the group through its sanitizer."""
    if not (scope := in_scope(plan)):
        return
    if shown := [name for name in plan.protected if name in plan.released]:
        yield (
            f"The release holds the protected {', '.join(map(repr, shown))}, so sanitizing the "
            "other columns does not hide the group. Withhold it if it should be secret."
        )
    if untouched := [name for name in changeable(plan) if name not in scope]:
        yield (
            f"The sanitizer left out {', '.join(map(repr, untouched))}, which may still give the "
            "group away. [fairness] columns sets what it may change."
        )


def weight_namesake(source: Source, protected: Protected) -> Iterator[str]:
    if protected.weighted and WEIGHT in (name.casefold() for name in source.table):
        yield (
            f"The table's own column {WEIGHT!r} is withheld. In the release, and in the attacks, "
            "that name means the weights that were added for fairness."
        )


def weight_records(source: Source, protected: Protected) -> list[Weight]:
    if protected.weights is None or source.outcomes is None:
        return []
    groups = intersect(each_column(protected.table, source.plan.protected, source.labels))
    outcomes = source.outcomes[protected.source_rows]
    cells = pd.Series(protected.weights).groupby([groups.codes, outcomes]).agg(["size", "first"])
    return [
        Weight(groups.names[group], bool(outcome), int(rows), float(weight))
        for (group, outcome), rows, weight in cells.itertuples()
        if outcome != NO_OUTCOME
    ]
