"""`release` and `verify` on a Dask cluster, for a folder of Parquet files."""

from __future__ import annotations

import hashlib
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fairveil.cluster.checking import Checking, as_found, as_written, verify_parts
from fairveil.cluster.combining import combined, combined_loss, risk_by_group
from fairveil.cluster.parts import Writing, global_weights, write_parts
from fairveil.cluster.pieces import Piece, pieces_of
from fairveil.cluster.reading import found_in
from fairveil.cluster.regions import Region, cut_regions
from fairveil.cluster.survey import Survey, survey
from fairveil.errors import Check, GuaranteeError, InputError
from fairveil.evaluation.audit import attack_parts
from fairveil.evaluation.limits import check_limits, model_parts, table_metrics
from fairveil.jobs.provenance import provenance, sha256
from fairveil.jobs.releasing.columns import column_record
from fairveil.jobs.releasing.description import Measured, describe, public_record
from fairveil.jobs.releasing.folder import FOLDERS, private_folder
from fairveil.jobs.writing.output import PUBLIC, PathLike, staged
from fairveil.jobs.writing.staging import hidden_in
from fairveil.parallel import on_cluster
from fairveil.pipeline.checks import check_plan, is_weighted
from fairveil.pipeline.sanitizing import is_latent
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.privacy.records import Verification
from fairveil.report import Report, Reported
from fairveil.report.formats import counted
from fairveil.results import ReleaseRecord, Rows, Weight
from fairveil.table.cells import WEIGHT
from fairveil.table.groups import NO_OUTCOME
from fairveil.table.package import Package
from fairveil.table.reading import TableLike, path_of

DATA = "data.parquet"


def _refuse_unless_divisible(plan: Plan, methods: bool) -> None:
    privacy, fairness = (
        section.method if section else "none" for section in (plan.privacy, plan.fairness)
    )
    whole_table_only = {
        f"[privacy] method {privacy!r}": privacy == "anatomy"
        or (methods and privacy != "mondrian"),
        f"[fairness] method {fairness!r}": fairness not in ("none", "reweigh")
        and (methods or is_latent(plan)),
        '[input] case = "merge"': plan.input.case == "merge",
        "[columns] person": plan.columns.person,
        "[safe_harbor]": plan.safe_harbor,
        "[risk] population": plan.risk.population,
        "A plan with no quasi-identifier": not plan.columns.quasi,
    }
    for name, present in whole_table_only.items():
        if present:
            raise InputError(f"{name} cannot run on a cluster. Leave out --scheduler.")


@dataclass(frozen=True, repr=False)
class ClusterRelease(Reported):
    """There is no `data`, as it fits no one machine."""

    report: Report


def release_on_cluster(
    table: TableLike,
    plan: Plan,
    out: PathLike,
    *,
    seed: int,
    scheduler: Any,
    force: bool,
    on_one_machine: Callable[[Source, int], Measured],
) -> ClusterRelease:
    _refuse_unless_divisible(plan, methods=True)
    pieces, path = pieces_of(table), path_of(table)
    assert path is not None
    with staged(out, FOLDERS, force) as folder, on_cluster(scheduler):
        found = survey(pieces, plan, seed)
        found = replace(found, sample=replace(found.sample, name=path.name))
        check_plan(found.sample.plan)
        small = _of_sample(found, seed, on_one_machine)
        return ClusterRelease(_fill(folder.resolve(), pieces, found, small, seed))


def _of_sample(found: Survey, seed: int, release: Callable[[Source, int], Measured]) -> Measured:
    """Models and attacks are measured on a release of the sample. Limits are checked later."""
    sample = found.sample
    where = f"a sample of {len(sample.table):,} rows"
    try:
        with found_in(where):
            return release(sample.under(sample.plan.changed(limits=None)), seed)
    except GuaranteeError as shortfall:
        checks = [replace(one, name=f"{one.name}, in {where}") for one in shortfall.checks]
        raise _failure(found, seed, checks) from None


def _failure(found: Survey, seed: int, checks: Sequence[Check]) -> GuaranteeError:
    """Its report gives no figure of the sample as one of the table."""
    sample = found.sample
    record = ReleaseRecord(
        passed=False,
        checks=list(checks),
        plan=sample.plan.to_dict(),
        rows=Rows(found.rows, 0, 0, 0),
        columns=[column_record(sample, name) for name in sample.table],
        reading=list(sample.reading),
        provenance=provenance(sample, seed),
        risk_before=None,
    )
    return GuaranteeError(checks, Report(record))


def _fill(folder: Path, pieces: list[Piece], found: Survey, small: Measured, seed: int) -> Report:
    plan = found.sample.plan
    private, pending, scratch = (
        private_folder(folder),
        folder / "unverified",
        folder / "scratch",
    )
    (pending / DATA).mkdir(parents=True)
    scratch.mkdir()
    try:
        cutting, regions = cut_regions(pieces, found, scratch, seed)
    except GuaranteeError as shortfall:
        raise _failure(found, seed, shortfall.checks) from None
    counts = sum((region.outcomes for region in regions), Counter[tuple[str, int]]())
    weights = None
    if plan.fairness and is_weighted(plan):
        weights = global_weights(counts, plan.fairness.strength)
    files = [region.file for region in regions]
    writing = Writing(cutting, files, weights, found.fractional, pending / DATA)
    checks = write_parts(writing, regions, private / "key.csv")
    types = {name: found.reading.types[name] for name in found.sample.released}
    types |= {WEIGHT: "number"} if weights else {}
    checking = Checking(as_written(plan, types), bool(weights), scratch)
    verification = verify_parts(pieces_of(pending / DATA), checking, checks)
    shutil.rmtree(scratch)
    record = _record(small, found, regions, verification)
    names = {key: name for region in regions for key, name in region.group_names.items()}
    listed = [
        Weight(names[key], bool(outcome), rows, weights[key][outcome])
        for (key, outcome), rows in sorted(counts.items())
        if weights and outcome != NO_OUTCOME
    ]
    record = replace(record, weights=listed)
    if not record.passed:
        raise GuaranteeError(record.checks, Report(record))
    parts = "".join(sha256(part) for part in sorted((pending / DATA).iterdir()))
    used = {n: set().union(*(r.labels_used[n] for r in regions)) for n in cutting.labels}
    public = public_record(small, DATA, hashlib.sha256(parts.encode()).hexdigest(), used)
    report = describe(
        pending, private, replace(public, rows=found.rows, in_parts=True), record, found.sample
    )
    pending.rename(folder / PUBLIC)
    return report


def _record(
    small: Measured, found: Survey, regions: list[Region], verification: Verification
) -> ReleaseRecord:
    record, plan = small.record, found.sample.plan
    losses, before = [one.loss for one in regions], [one.risk_before for one in regions]
    loss = combined_loss(losses, [region.rows for region in regions])
    assert verification.risk is not None
    by_group = risk_by_group([region.risk for region in regions], losses)
    verification = replace(verification, risk=replace(verification.risk, by_group=by_group))
    metrics = record.metrics | table_metrics(verification.risk, loss, 0)
    assert record.attacks is not None
    parts = model_parts(record.trial) | attack_parts(record.attacks)
    checks = [*verification.checks, *check_limits(plan.limits, metrics, parts)]
    notes = [
        f"Released in {counted(len(regions), 'region')}. Verification, risk and loss cover "
        f"every row. Models, attacks and label rates are of a release of a sample of "
        f"{len(found.sample.table):,} rows, whose classes may be wider."
    ]
    if any(region.merged for region in regions):
        notes.append("Some classes merge protected groups that fell short alone.")
    return replace(
        record,
        passed=all(check.passed for check in checks),
        checks=checks,
        plan=plan.to_dict(),
        rows=Rows(found.rows, 0, 0, verification.rows),
        risk_before=replace(combined(before), by_group=risk_by_group(before, losses)),
        notes=notes,
        metrics=metrics,
        verification=verification,
        information_loss=loss,
    )


def verify_on_cluster(table: TableLike, plan: Plan, scheduler: Any) -> Verification:
    """Rows are exchanged through a hidden folder beside the table, which every worker can reach."""
    _refuse_unless_divisible(plan, methods=False)
    pieces, file = pieces_of(table), path_of(table)
    assert file is not None
    package = Package.beside(file)
    # Beside a release's public/, not inside it: nothing unverified may ever appear there.
    home = file.expanduser().resolve().parents[1 if package else 0]
    try:
        with hidden_in(home) as scratch, on_cluster(scheduler):
            reading = as_found(pieces, plan, package.types if package else None)
            weighted = WEIGHT in reading.types and WEIGHT not in reading.plan.released
            return verify_parts(pieces, Checking(reading, weighted, scratch))
    except OSError as error:
        raise InputError(f"Cannot use {home} for working files: {error.strerror}.") from None
