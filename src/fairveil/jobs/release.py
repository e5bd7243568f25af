"""The main job: protect a table, verify it, and measure what that did."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, overload

from fairveil.errors import Check, GuaranteeError, InputError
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
from fairveil.jobs.releasing.columns import (
    column_record,
    latent_records,
    left_readable,
    weight_namesake,
    weight_records,
)
from fairveil.jobs.releasing.description import Measured
from fairveil.jobs.releasing.folder import FOLDERS, Format, Release, check_format, write_failure
from fairveil.jobs.releasing.on_cluster import ClusterRelease, release_on_cluster
from fairveil.jobs.releasing.tables import person_codes, verified, whole_table
from fairveil.jobs.writing.output import PathLike, claim
from fairveil.pipeline.checks import check_early, check_plan
from fairveil.pipeline.line import Protected, basis_of, protect, shuffle
from fairveil.pipeline.source import Source, open_source
from fairveil.pipeline.verification import audience_of
from fairveil.plan import PlanLike, as_plan
from fairveil.privacy.loss import information_loss
from fairveil.privacy.records import Verification
from fairveil.privacy.risk import table_risk, with_drivers
from fairveil.progress import step
from fairveil.report import Report
from fairveil.results import ReleaseRecord, Rows
from fairveil.search.resolve import needs_search, resolve, search_checks
from fairveil.table.groups import with_intersections
from fairveil.table.reading import TableLike, path_of


@overload
def release(
    table: TableLike,
    plan: PlanLike,
    *,
    out: PathLike | None = None,
    format: Format | None = None,
    seed: int | None = None,
    force: bool = False,
) -> Release: ...
@overload
def release(
    table: TableLike,
    plan: PlanLike,
    *,
    out: PathLike,
    format: Format | None = None,
    seed: int | None = None,
    scheduler: Any,
    force: bool = False,
) -> Release | ClusterRelease: ...
def release(
    table: TableLike,
    plan: PlanLike,
    *,
    out: PathLike | None = None,
    format: Format | None = None,
    seed: int | None = None,
    scheduler: Any = None,
    force: bool = False,
) -> Release | ClusterRelease:
    """Protect `table` as the plan says. It is written to `out`, or later by the result's `write`.

    Raises GuaranteeError, with the report in it, where a guarantee or a limit is not met.
    With a Dask `scheduler`, `table` is a folder of Parquet files, and the result is only in `out`.
    """
    plan, seed = as_plan(plan), choose_seed(seed)
    check_limit_names(plan)
    check_early(plan)
    check_format(format)
    claim(out, FOLDERS, force, table)
    if out is None:
        if format or scheduler is not None:
            raise InputError("`format` and `scheduler` need `out`, the folder to write to.")
        return Release(protect_and_measure(open_source(table, plan), seed), path_of(table))
    try:
        if scheduler is None:
            result = Release(protect_and_measure(open_source(table, plan), seed), path_of(table))
            result.write(out, format=format, force=force)
            return result
        if format == "csv":
            raise InputError("A cluster writes a folder of Parquet files. Use --format parquet.")
        return release_on_cluster(
            table,
            plan,
            out,
            on_one_machine=protect_and_measure,
            seed=seed,
            scheduler=scheduler,
            force=force,
        )
    except GuaranteeError as error:
        if error.report is not None:
            error.add_note(f"The report is {write_failure(error.report, out, force)}")
        raise


def protect_and_measure(source: Source, seed: int) -> Measured:
    check_plan(source.plan)
    record = _record_of_source(source, seed)
    try:
        if needs_search(source.plan):
            resolved, search = resolve(source, People.of(source, seed), seed)
            source = source.under(resolved)
            record = replace(record, plan=resolved.to_dict(), search=search)
        protected = shuffle(source, protect(source, seed), seed)
    except GuaranteeError as shortfall:
        failed = replace(record, checks=list(shortfall.checks))
        raise GuaranteeError(failed.checks, Report(failed)) from None
    codes = person_codes(source, seed)
    whole = whole_table(source, protected, codes)
    record = _with_measures(
        record, source, protected, verified(whole, whole, source, protected), seed
    )
    if not record.passed:
        raise GuaranteeError(record.checks, Report(record))
    return Measured(source, protected, codes, whole, record)


def _record_of_source(source: Source, seed: int) -> ReleaseRecord:
    quasi = source.plan.columns.quasi
    labels, risk = None, None
    if quasi:
        risk = table_risk(source.table, quasi, audience_of(source))
        risk = with_drivers(risk, source.table, source.person)
    if source.outcomes is not None and source.groups:
        labels = measure(source.outcomes, None, source.groups, seed=seed, person=source.person)
    return ReleaseRecord(
        passed=False,
        checks=[],
        plan=source.plan.to_dict(),
        rows=Rows(len(source.table), suppressed=0, dropped=0, released=0),
        columns=[column_record(source, name) for name in source.table.columns],
        reading=list(source.reading),
        provenance=provenance(source, seed),
        risk_before=risk,
        notes=list(source.notes),
        labels_before=labels,
    )


def _with_measures(
    record: ReleaseRecord,
    source: Source,
    protected: Protected,
    verification: Verification,
    seed: int,
) -> ReleaseRecord:
    plan, rows = source.plan, protected.source_rows
    made = protected.synthetic or source
    basis, sanitizing = basis_of(source, protected), sanitizing_of(source, protected)
    loss = None
    if made.plan.columns.quasi:
        with step("Measuring information loss"):
            loss = information_loss(
                basis.table,
                protected.cells(basis.plan.columns.quasi),
                rows,
                protected.suppressed,
                with_intersections(source.groups),
                source.labels,
                source.outcomes,
            )
    labels = None
    if made.outcomes is not None and made.groups:
        groups = [groups.take(rows) for groups in made.groups]
        whose = None if made.person is None else made.person[rows]
        labels = measure(made.outcomes[rows], None, groups, protected.weights, seed, person=whose)
    rehearsal = Rehearsal(source, seed)
    trial = run_trial(rehearsal) if plan.target else None
    attacks = quick_attacks(source, protected, rehearsal, seed)
    read, suppressed = record.rows.read, len(protected.suppressed)
    metrics = model_metrics(trial) | table_metrics(verification.risk, loss, suppressed / read)
    metrics |= sanitizing_metrics(sanitizing) | attack_metrics(attacks)
    parts = model_parts(trial) | attack_parts(attacks)
    checks = [*verification.checks, *check_limits(plan.limits, metrics, parts)]
    checks += _budget_checks(protected)
    checks += search_checks(plan, record.search, trial)
    return replace(
        record,
        passed=all(check.passed for check in checks),
        checks=checks,
        rows=Rows(read, suppressed, len(made.table) - suppressed - len(rows), len(rows)),
        columns=[*record.columns, *latent_records(source, basis)],
        budget=list(protected.synthesizer.budget_) if protected.synthetic else [],
        notes=[
            *record.notes,
            *protected.notes,
            *left_readable(plan),
            *weight_namesake(source, protected),
        ],
        metrics=metrics,
        verification=verification,
        information_loss=loss,
        labels_after=labels,
        weights=weight_records(made, protected),
        trial=trial,
        attacks=attacks,
        sanitizing=sanitizing,
    )


def _budget_checks(protected: Protected) -> list[Check]:
    if (method := protected.synthesizer) is None:
        return []
    epsilon, delta = method.spent_
    passed = bool(epsilon <= method.epsilon and delta <= method.delta)
    asked = f"at most ε = {method.epsilon:g}, δ = {method.delta:g}"
    return [Check("privacy budget", asked, f"ε = {epsilon:.4g}, δ = {delta:g}", passed)]
