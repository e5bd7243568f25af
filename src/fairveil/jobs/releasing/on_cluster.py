"""`release` and `verify` on a Dask cluster, for a folder of Parquet files."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fairveil.cluster.checking import Checking, combined, verify_parts
from fairveil.cluster.parts import Writing, global_weights, write_parts
from fairveil.cluster.pieces import Piece, pieces_of
from fairveil.cluster.regions import Region, cut_regions
from fairveil.cluster.survey import Survey, survey
from fairveil.errors import GuaranteeError, InputError
from fairveil.evaluation.audit import attack_parts
from fairveil.evaluation.limits import check_limits, model_parts, table_metrics
from fairveil.jobs.provenance import sha256
from fairveil.jobs.releasing.description import Measured, describe, public_record
from fairveil.jobs.releasing.folder import FOLDERS, private_folder
from fairveil.jobs.writing.output import PUBLIC, PathLike, staged
from fairveil.parallel import on_cluster
from fairveil.pipeline.checks import check_plan, is_weighted
from fairveil.pipeline.names import bind
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.privacy.records import InformationLoss, Verification
from fairveil.report import Report, Reported
from fairveil.results import ReleaseRecord, Rows, Weight
from fairveil.table.cells import WEIGHT
from fairveil.table.groups import NO_OUTCOME
from fairveil.table.kinds import Kind, kind_of
from fairveil.table.package import Package
from fairveil.table.reading import TableLike, load, path_of

DATA = "data.parquet"


def _refuse_unless_divisible(plan: Plan, methods: bool) -> None:
    privacy, fairness = (
        section.method if section else "none" for section in (plan.privacy, plan.fairness)
    )
    whole_table_only = {
        f"[privacy] method {privacy!r}": privacy == "anatomy"
        or (methods and privacy != "mondrian"),
        f"[fairness] method {fairness!r}": methods and fairness not in ("none", "reweigh"),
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
        # Models and attacks are measured on a release of the sample. Limits are checked later.
        small = on_one_machine(found.sample.under(found.sample.plan.changed(limits=None)), seed)
        return ClusterRelease(_fill(folder.resolve(), pieces, found, small, seed))


def _fill(folder: Path, pieces: list[Piece], found: Survey, small: Measured, seed: int) -> Report:
    plan = found.sample.plan
    private, pending, scratch = (
        private_folder(folder),
        folder / "unverified",
        folder / "scratch",
    )
    (pending / DATA).mkdir(parents=True)
    scratch.mkdir()
    cutting, regions = cut_regions(pieces, found, scratch, seed)
    counts = sum((region.outcomes for region in regions), Counter[tuple[str, int]]())
    weights = None
    if plan.fairness and is_weighted(plan):
        weights = global_weights(counts, plan.fairness.strength)
    files = [region.file for region in regions]
    writing = Writing(cutting, files, weights, found.fractional, pending / DATA)
    checks = write_parts(writing, regions, private / "key.csv")
    types = _as_written({name: found.reading.types[name] for name in found.sample.released}, plan)
    types |= {WEIGHT: "number"} if weights else {}
    checking = Checking(_for_our_file(plan), types, bool(weights), scratch)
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
    report = describe(pending, private, replace(public, rows=found.rows), record, found.sample)
    pending.rename(folder / PUBLIC)
    return report


def _record(
    small: Measured, found: Survey, regions: list[Region], verification: Verification
) -> ReleaseRecord:
    record, plan = small.record, found.sample.plan
    by_column = {
        name: sum(region.losses[name] for region in regions) / found.rows
        for name in plan.columns.quasi
    }
    loss = InformationLoss(sum(by_column.values()) / len(by_column), by_column, [])
    metrics = record.metrics | table_metrics(verification.risk, loss, 0)
    assert record.attacks is not None
    parts = model_parts(record.trial) | attack_parts(record.attacks)
    checks = [*verification.checks, *check_limits(plan.limits, metrics, parts)]
    notes = [
        f"Released in {len(regions):,} regions. Verification, risk and loss cover "
        f"every row. Models, attacks and label rates are of a release of a sample of "
        f"{len(found.sample.table):,} rows, whose classes are wider."
    ]
    if any(region.merged for region in regions):
        notes.append("Some classes merge protected groups that fell short alone.")
    return replace(
        record,
        passed=all(check.passed for check in checks),
        checks=checks,
        plan=plan.to_dict(),
        rows=Rows(found.rows, 0, 0, verification.rows),
        risk_before=combined([region.risk_before for region in regions]),
        notes=notes,
        metrics=metrics,
        verification=verification,
        information_loss=loss,
    )


def _as_written(types: dict[str, Kind], plan: Plan) -> dict[str, Kind]:
    return {
        name: "category" if name in plan.columns.quasi else kind for name, kind in types.items()
    }


def _for_our_file(plan: Plan) -> Plan:
    return plan.changed(input=None, columns={"missing": []})


def verify_on_cluster(table: TableLike, plan: Plan, scheduler: Any) -> Report:
    """Rows are exchanged through a hidden folder beside the table, which every worker can reach."""
    _refuse_unless_divisible(plan, methods=False)
    pieces, file = pieces_of(table), path_of(table)
    assert file is not None
    if package := Package.beside(file):
        plan, types = _for_our_file(plan), package.types
    else:
        first = load(pieces[0].read(), plan, cells=plan.columns.quasi).frame
        types = {name: kind_of(column) for name, column in first.items()}
    plan = bind(plan, list(types), [*plan.columns.quasi, *plan.columns.sensitive], "the file")
    weighted = WEIGHT in types and WEIGHT not in plan.released
    # Beside a release's public/, not inside it: nothing unverified may ever appear there.
    home = file.resolve().parents[1 if package else 0]
    try:
        with (
            tempfile.TemporaryDirectory(prefix=".checking-", dir=home) as scratch,
            on_cluster(scheduler),
        ):
            checking = Checking(plan, _as_written(types, plan), weighted, Path(scratch))
            return Report(verify_parts(pieces, checking))
    except OSError as error:
        raise InputError(f"Cannot use {home} for working files: {error.strerror}.") from None
