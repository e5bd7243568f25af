"""The main job: protect a table, verify it, and measure what that did."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from fairveil.errors import GuaranteeError
from fairveil.evaluation.audit import attack_metrics, attack_parts, quick_attacks
from fairveil.evaluation.limits import (
    check_limit_names,
    check_limits,
    model_metrics,
    model_parts,
    table_metrics,
)
from fairveil.evaluation.sanitizing import sanitizing_metrics, sanitizing_of
from fairveil.evaluation.trial import People, Rehearsal, run_trial
from fairveil.fairness.metrics import measure
from fairveil.jobs.provenance import choose_seed, provenance
from fairveil.jobs.release_folder import Release, verified
from fairveil.pipeline.checks import check_plan
from fairveil.pipeline.line import Protected, basis_of, protect, shuffle
from fairveil.pipeline.registry import method_class
from fairveil.pipeline.sanitizing import changeable, in_scope, is_latent, untrue_columns
from fairveil.pipeline.source import Source, open_source
from fairveil.plan import Plan, PlanLike, as_plan
from fairveil.privacy.loss import information_loss
from fairveil.privacy.risk import table_risk
from fairveil.progress import step
from fairveil.report import Report
from fairveil.results import ColumnRecord, ReleaseRecord, Role, Rows, Treatment, Weight
from fairveil.search.resolve import needs_search, resolve, search_checks
from fairveil.table.groups import NO_OUTCOME, each_column, intersect, with_intersections
from fairveil.table.reading import TableLike


def release(table: TableLike, plan: PlanLike, *, seed: int | None = None) -> Release:
    """Protect `table` as the plan says. Nothing is written until `Release.write`.

    Raises GuaranteeError, with the report in it, where a guarantee or a limit is not met.
    """
    plan, seed = as_plan(plan), choose_seed(seed)
    check_limit_names(plan)
    source = open_source(table, plan)
    check_plan(source.plan)
    record = _before(source, seed)
    try:
        if needs_search(source.plan):
            resolved, search = resolve(source, People.of(source, seed), seed)
            source = source.under(resolved)
            record = replace(record, plan=resolved.to_dict(), search=search)
        protected = shuffle(source, protect(source, seed), seed)
    except GuaranteeError as shortfall:
        failed = replace(record, checks=list(shortfall.checks))
        raise GuaranteeError(failed.checks, Report(failed)) from None
    record = _after(record, source, protected, seed)
    if not record.passed:
        raise GuaranteeError(record.checks, Report(record))
    return Release(source, protected, record)


def _before(source: Source, seed: int) -> ReleaseRecord:
    quasi = source.plan.columns.quasi
    labels = None
    if source.outcomes is not None and source.groups:
        labels = measure(source.outcomes, None, source.groups, seed=seed)
    return ReleaseRecord(
        passed=False,
        checks=[],
        plan=source.plan.to_dict(),
        rows=Rows(len(source.table), suppressed=0, dropped=0, released=0),
        columns=[_column(source, name) for name in source.table.columns],
        reading=list(source.reading),
        provenance=provenance(source, seed),
        risk_before=table_risk(source.table, quasi) if quasi else None,
        labels_before=labels,
    )


def _after(record: ReleaseRecord, source: Source, protected: Protected, seed: int) -> ReleaseRecord:
    plan, rows = source.plan, protected.source_rows
    verification = verified(protected.table, source, protected)
    basis, sanitizing = basis_of(source, protected), sanitizing_of(source, protected)
    loss = None
    if plan.columns.quasi:
        with step("Measuring information loss"):
            loss = information_loss(
                basis.table,
                protected.table[basis.plan.columns.quasi],
                rows,
                protected.suppressed,
                with_intersections(source.groups),
                source.labels,
                source.outcomes,
            )
    labels = None
    if source.outcomes is not None and source.groups:
        groups = [groups.take(rows) for groups in source.groups]
        labels = measure(source.outcomes[rows], None, groups, protected.weights, seed)
    rehearsal = Rehearsal(source, seed)
    trial = run_trial(rehearsal) if plan.target else None
    attacks = quick_attacks(source, protected, rehearsal, seed)
    read, suppressed = record.rows.read, len(protected.suppressed)
    metrics = model_metrics(trial) | table_metrics(verification.risk, loss, suppressed / read)
    metrics |= sanitizing_metrics(sanitizing) | attack_metrics(attacks)
    parts = model_parts(trial) | attack_parts(attacks)
    checks = [*verification.checks, *check_limits(plan.limits, metrics, parts)]
    if record.search:
        checks += search_checks(plan, record.search, trial)
    return replace(
        record,
        passed=all(check.passed for check in checks),
        checks=checks,
        rows=Rows(read, suppressed, read - suppressed - len(rows), len(rows)),
        columns=[*record.columns, *_latent_columns(source, basis)],
        notes=[*protected.notes, *_left_readable(plan)],
        metrics=metrics,
        verification=verification,
        information_loss=loss,
        labels_after=labels,
        weights=_weights(source, protected),
        trial=trial,
        attacks=attacks,
        sanitizing=sanitizing,
    )


def _column(source: Source, name: str) -> ColumnRecord:
    plan = source.plan
    roles: dict[Role, list[str]] = {
        "target": [plan.target.column] if plan.target else [],
        "quasi": plan.columns.quasi,
        "sensitive": plan.columns.sensitive,
        "keep": plan.columns.keep,
        "identifier": plan.columns.identifiers,
    }
    role: Role = next((role for role, names in roles.items() if name in names), "unlisted")
    treatment: Treatment = "unchanged" if name in plan.released else "withheld"
    if role == "quasi" and method_class("privacy", plan):
        treatment = "generalized"
    if name in untrue_columns(plan):
        both = treatment == "generalized"
        treatment = "sanitized and generalized" if both else "sanitized"
        if is_latent(plan):
            treatment = "replaced"
    return ColumnRecord(name, source.types[name], role, name in plan.protected, treatment)


def _latent_columns(source: Source, basis: Source) -> list[ColumnRecord]:
    role: Role = "quasi" if source.plan.columns.quasi else "keep"
    added = [name for name in basis.released if name not in source.table]
    return [ColumnRecord(name, "number", role, False, "latent") for name in added]


def _left_readable(plan: Plan) -> Iterator[str]:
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


def _weights(source: Source, protected: Protected) -> list[Weight]:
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
