"""`release` on a Dask cluster, for a folder of Parquet files."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fairveil.cluster.checking import Checking, as_written, verify_parts
from fairveil.cluster.combining import combined, combined_loss, risk_by_group
from fairveil.cluster.parts import Writing, fitted_weigher, write_parts
from fairveil.cluster.pieces import Piece, pieces_of
from fairveil.cluster.reading import found_in
from fairveil.cluster.regions import Region, cut_regions, outcome_counts
from fairveil.cluster.support import check_divisible
from fairveil.cluster.survey import Survey, survey
from fairveil.errors import GuaranteeError
from fairveil.fairness.weigher import Weigher
from fairveil.findings import Note
from fairveil.formats import counted
from fairveil.jobs.provenance import sha256
from fairveil.jobs.releasing.evidence import (
    blank_record,
    gather_evidence,
    judge,
    plan_notes,
    refusal,
    untrue_labels,
)
from fairveil.jobs.releasing.publishing import FOLDERS, Draft, public_record, replacing
from fairveil.jobs.writing.output import PathLike, staged
from fairveil.jobs.writing.ownership import KEY
from fairveil.parallel import on_cluster
from fairveil.pipeline.records import Run
from fairveil.plan import Plan
from fairveil.privacy.outliers import outliers
from fairveil.report import Report, Reported
from fairveil.results import ReleaseRecord, Rows, Weight
from fairveil.table.reading import TableLike, path_of

DATA = "data.parquet"


@dataclass(frozen=True, repr=False)
class ClusterRelease(Reported):
    """There is no `data`, as it fits no one machine."""

    report: Report


def release_on_cluster(
    table: TableLike, plan: Plan, out: PathLike, *, seed: int, scheduler: Any, force: bool
) -> ClusterRelease:
    check_divisible(plan, releasing=True)
    pieces, path = pieces_of(table), path_of(table)
    assert path is not None
    with staged(out, FOLDERS, force) as folder, on_cluster(scheduler):
        found = survey(pieces, plan, seed)
        sample = replace(found.sample, name=path.name)
        found, where = replace(found, sample=sample), f"a sample of {len(sample.table):,} rows"
        # Models and attacks are measured on a release of the sample.
        with _refusing(found, seed, f", in {where}"), found_in(where):
            small, record = gather_evidence(sample, seed)
        return ClusterRelease(_fill(folder.resolve(), pieces, found, small, record, Path(out)))


@contextmanager
def _refusing(found: Survey, seed: int, where: str = "") -> Iterator[None]:
    """Gives a shortfall a report, which states no figure of the sample as one of the table."""
    try:
        yield
    except GuaranteeError as shortfall:
        record = replace(blank_record(found.sample, seed), rows=Rows(found.rows, 0, 0, 0))
        checks = [replace(check, name=check.name + where) for check in shortfall.checks]
        raise refusal(record, checks) from None


def _fill(
    folder: Path, pieces: list[Piece], found: Survey, small: Run, record: ReleaseRecord, out: Path
) -> Report:
    """De-identify each region, weigh, shuffle, write, read back, verify, judge and publish."""
    sample, draft, scratch = found.sample, Draft(folder), folder / "scratch"
    (data := draft.unverified / DATA).mkdir()
    scratch.mkdir()
    with _refusing(found, small.seed):
        cutting, regions = cut_regions(pieces, found, scratch, small.seed)
    weigher = fitted_weigher(sample, regions, small.seed) if small.weighted else None
    writing = Writing(cutting, [one.file for one in regions], weigher, found.fractional, data)
    checks = write_parts(writing, regions, draft.private / KEY)
    types = {name: found.reading.types[name] for name in sample.released}
    types |= {weigher.weight_column: "number"} if weigher else {}
    checking = Checking(as_written(sample.plan, types), small.weight_column, scratch)
    verification = verify_parts(pieces_of(data), checking, checks)
    shutil.rmtree(scratch)

    losses, before = [one.loss for one in regions], [one.risk_before for one in regions]
    assert verification.risk is not None
    risk = replace(verification.risk, by_group=risk_by_group([r.risk for r in regions], losses))
    used = {n: set().union(*(r.labels_used[n] for r in regions)) for n in sample.labels}
    strays = {n: np.concatenate([r.strays[n] for r in regions]) for n in sample.plan.columns.quasi}
    record = replace(
        record,
        plan=sample.plan.to_dict(),
        rows=Rows(found.rows, 0, 0, verification.rows),
        risk_before=replace(combined(before), by_group=risk_by_group(before, losses)),
        notes=[
            *(n for n in record.notes if getattr(n, "code", "") == "ignored_key"),
            *_notes(found, regions),
            *(weigher.notes_ if weigher else ()),
            *plan_notes(small),
        ],
        information_loss=combined_loss(losses, [region.rows for region in regions]),
        weights=_weights(weigher, regions) if weigher else [],
        outliers=outliers(strays, found.rows),
        uncounted_people=list(sample.likely_people),
        untrue_labels=untrue_labels(sample, used),
    )
    record = judge(record, small, replace(verification, risk=risk))

    digest = hashlib.sha256("".join(map(sha256, sorted(data.iterdir()))).encode()).hexdigest()
    public = replace(public_record(small, record, DATA, digest, used), in_parts=True)
    return draft.publish(public, replacing(record, out), sample)


def _notes(found: Survey, regions: list[Region]) -> Iterator[Note]:
    yield Note(
        "regions",
        f"Released in {counted(len(regions), 'region')}. Verification, risk and loss cover "
        f"every row. Models, attacks and label rates are of a release of a sample of "
        f"{len(found.sample.table):,} rows, whose classes may be wider.",
    )
    for told in found.sample.notes:
        if isinstance(told, Note) and told.code != "ignored_key":
            yield Note(told.code, f"In the sample: {told}", told.columns)
    # A region's figures are not the table's, so each kind of note is told once, as a region's.
    said = {(note.code, note.columns): note for region in regions for note in region.notes}
    for note in said.values():
        yield note if len(regions) == 1 else Note(note.code, f"In a region: {note}", note.columns)


def _weights(weigher: Weigher, regions: list[Region]) -> list[Weight]:
    names = {key: name for region in regions for key, name in region.group_names.items()}
    return [
        Weight(names[key], outcome == "1", int(rows), float(weigher.weights_.at[key, outcome]))
        for (key, outcome), rows in outcome_counts(regions).stack().items()
        if rows
    ]
