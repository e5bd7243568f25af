"""`release` on a Dask cluster, for a folder of Parquet or CSV files."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairveil.cluster.checking.inputs import Checking, Origin, reading_of_ours
from fairveil.cluster.checking.verifying import verify_parts
from fairveil.cluster.combining import combined, combined_loss, risk_by_group
from fairveil.cluster.dealing import Dealing, Dealt, dealt_out, group_names, outcome_counts
from fairveil.cluster.parts import (
    Writing,
    fitted_weigher,
    join_lines,
    mean_weight,
    truth_of,
    write_parts,
)
from fairveil.cluster.pieces import Piece, files_of, pieces_of, shares_of
from fairveil.cluster.reading import found_in
from fairveil.cluster.regions import Cutting, Region, cut_regions
from fairveil.cluster.routing import Routed, route
from fairveil.cluster.support import check_divisible
from fairveil.cluster.survey import Samples, Survey, survey, take_samples
from fairveil.cluster.text_files import as_pieces
from fairveil.errors import GuaranteeError
from fairveil.evaluation.attacking import attacked_again
from fairveil.evaluation.utility import analyses_of
from fairveil.fairness.weigher import Weigher
from fairveil.findings import Check, Note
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
from fairveil.jobs.releasing.treated import public_treatments
from fairveil.jobs.writing.output import PathLike, staged
from fairveil.jobs.writing.ownership import KEY
from fairveil.parallel import on_cluster
from fairveil.pipeline.records import Run
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.privacy.outliers import outliers
from fairveil.privacy.records import Verification
from fairveil.report import Report, Reported
from fairveil.results import PublicTreatment, ReleaseRecord, Rows, Weight
from fairveil.table.reading import TableLike, path_of
from fairveil.table.reading.unused import TEXT, TYPED, unused_settings

DATA = "data.parquet"


@dataclass(frozen=True, repr=False)
class ClusterRelease(Reported):
    """There is no `data`, as it fits no one machine."""

    report: Report


@dataclass(frozen=True)
class _Written:
    """What the passes over the table found. `cells` are the sample's rows, as they were written."""

    found: Survey
    routed: Routed
    regions: list[Region]
    dealt: list[Dealt]
    weigher: Weigher | None
    verification: Verification
    cells: pd.DataFrame


def release_on_cluster(
    table: TableLike, plan: Plan, out: PathLike, *, seed: int, scheduler: Any, force: bool
) -> ClusterRelease:
    check_divisible(plan, releasing=True)
    files, path = files_of(table), path_of(table)
    assert path is not None
    with staged(out, FOLDERS, force) as staging, on_cluster(scheduler):
        draft = Draft(folder := staging.resolve())
        (scratch := folder / "scratch").mkdir()
        pieces, decisions = as_pieces(files, plan.input, scratch)
        samples, rows = take_samples(pieces, plan, seed), sum(piece.rows for piece in pieces)
        sample = _as_read(replace(samples.source, name=path.name), decisions)
        where = f"a sample of {len(sample.table):,} rows"
        # Models, and the attacks that need a control, are measured on a release of the sample.
        with _refusing(sample, rows, seed, f", in {where}"), found_in(where):
            small, record = gather_evidence(sample, seed)
        with _refusing(sample, rows, seed):
            written = _write(pieces, samples, small, draft, scratch)
        shutil.rmtree(scratch)
        record = _of_whole(record, written, sample, small, decisions)
        assert record.verification is not None
        record = judge(_as_written(record, small, written.cells), small, record.verification)
        return ClusterRelease(_publish(draft, replacing(record, Path(out)), written, small))


def _as_read(sample: Source, decisions: list[str]) -> Source:
    """The sample of text files came as typed columns, which the settings for text pass by."""
    if not decisions:
        return sample
    idle = set(unused_settings(sample.plan.input, TYPED))
    idle -= set(unused_settings(sample.plan.input, TEXT))
    reading = (*decisions, *(one for one in sample.reading if one not in idle))
    return replace(sample, reading=reading, notes=tuple(n for n in sample.notes if n not in idle))


@contextmanager
def _refusing(sample: Source, rows: int, seed: int, where: str = "") -> Iterator[None]:
    """Gives a shortfall a report, which states no figure of the sample as one of the table."""
    try:
        yield
    except GuaranteeError as shortfall:
        record = replace(blank_record(sample, seed), rows=Rows(rows, 0, 0, 0))
        checks = [replace(check, name=check.name + where) for check in shortfall.checks]
        raise refusal(record, checks) from None


def _write(
    pieces: list[Piece], samples: Samples, small: Run, draft: Draft, scratch: Path
) -> _Written:
    """Read, treat, de-identify each region, weigh, shuffle, write, read back and verify."""
    sample, seed, plan = samples.source, small.seed, samples.source.plan
    (data := draft.unverified / DATA).mkdir()
    found = survey(pieces, samples, scratch)
    routed = route(samples, found, scratch, seed)
    if routed.persons:
        join_lines(routed.persons, draft.private / "persons.csv")
    names, parts = group_names(plan, found.known), shares_of(found.rows)
    dealing = Dealing(samples.blank, names, parts, [seed, found.digest], scratch)
    regions = cut_regions(cutting := Cutting(dealing, routed, found.exact, seed))
    dealt = dealt_out(dealing, [region.dealt for region in regions])

    weigher = fitted_weigher(sample, dealt, seed) if small.weighted else None
    fractional = routed.fractional - {*plan.columns.quasi, *cutting.pooled}
    mean = mean_weight(dealt) if weigher else 1
    writing = Writing(dealing, [one.file for one in dealt], weigher, fractional, mean, data)
    once = write_parts(writing, found.rows, draft.private / KEY)

    files = files_of(data)
    written = pieces_of(files)
    types = {n: sample.types[n] if n != small.weight_column else "number" for n in small.published}
    if set(written[0].columns()) != set(types) or sum(one.rows for one in written) != found.rows:
        raise GuaranteeError(
            [Check("file", "file", "the planned rows and columns", "others", False)]
        )
    truth = {one.name: truth_of(one.file, scratch) for one in files}
    origin = Origin(truth, sample.labels, sample.drawn_columns, routed.people, samples.rows, [once])
    checking = Checking(reading_of_ours(plan, types), small.weight_column, scratch, origin)
    verification, cells = verify_parts(written, checking)
    cells = cells.set_axis(np.searchsorted(samples.rows, cells.index))
    return _Written(found, routed, regions, dealt, weigher, verification, cells)


def _of_whole(
    record: ReleaseRecord, written: _Written, sample: Source, small: Run, decisions: list[str]
) -> ReleaseRecord:
    """The sample's record, with every figure that was counted over all rows."""
    regions, weigher, verification = written.regions, written.weigher, written.verification
    losses, before = [one.loss for one in regions], [one.risk_before for one in regions]
    assert verification.risk is not None
    risk = replace(verification.risk, by_group=risk_by_group([r.risk for r in regions], losses))
    strays = {n: np.concatenate([r.strays[n] for r in regions]) for n in sample.plan.columns.quasi}
    untrue: dict[str, int] = {}
    for name, tree in sample.hierarchies.items():
        values = pd.DataFrame({name: written.routed.tallies[name].index})
        alone = replace(sample, table=values, hierarchies={name: tree})
        untrue |= untrue_labels(alone, _shown(regions))
    return replace(
        record,
        plan=sample.plan.to_dict(),
        rows=Rows(written.found.rows, 0, 0, verification.rows),
        risk_before=replace(combined(before), by_group=risk_by_group(before, losses)),
        sample_risk_before=None,
        verification=replace(verification, risk=risk),
        notes=[
            *(n for n in record.notes if getattr(n, "code", "") == "ignored_key"),
            *_notes(sample, written),
            *(one for one in decisions if isinstance(one, Note)),
            *(one for one in small.notes if one.code == "unshifted_dates"),
            *(weigher.notes_ if weigher else ()),
            *plan_notes(small),
        ],
        information_loss=combined_loss(losses, [region.rows for region in regions]),
        weights=_weights(weigher, written.dealt) if weigher else [],
        outliers=outliers(strays, written.found.rows),
        untrue_labels=untrue,
    )


def _as_written(record: ReleaseRecord, small: Run, cells: pd.DataFrame) -> ReleaseRecord:
    """A release of the sample has wider classes, which could hide what the written cells tell."""
    plan, name = small.source.plan, small.source.plan.columns.survey_weight
    table = cells[list(small.table)]
    table = table.astype(dict.fromkeys(table.select_dtypes(object), "category"))
    made = replace(small, table=table, survey=cells[name] if name else None)
    assert record.attacks is not None
    attacks = attacked_again(record.attacks, made, plan.attacks)
    return replace(record, attacks=attacks, analyses=analyses_of(made))


def _publish(draft: Draft, record: ReleaseRecord, written: _Written, small: Run) -> Report:
    parts, shown = sorted((draft.unverified / DATA).iterdir()), _shown(written.regions)
    digest = hashlib.sha256("".join(map(sha256, parts)).encode()).hexdigest()
    public = public_record(small, record, DATA, digest, shown)
    treatments = public.treatments | _treatments(small, written.found, shown)
    return draft.publish(
        replace(public, in_parts=True, treatments=treatments), record, small.source
    )


def _shown(regions: list[Region]) -> dict[str, set[str]]:
    return {name: set().union(*(one.shown[name] for one in regions)) for name in regions[0].shown}


def _treatments(
    small: Run, found: Survey, shown: dict[str, set[str]]
) -> dict[str, PublicTreatment]:
    """A recipient is told of the labels and values of the whole release, and not the sample's."""
    source, told = small.source, dict[str, PublicTreatment]()
    for name in shown.keys() & source.treatments.rules.keys():
        values = pd.DataFrame({name: found.known[name].index if name in found.known else []})
        alone = replace(source, table=values, exact=source.untreated[[name]][:0], known=None)
        cells = pd.DataFrame({name: sorted(shown[name])}, dtype=object)
        told |= public_treatments(replace(small, source=alone, table=cells))
    return told


def _notes(sample: Source, written: _Written) -> Iterator[Note]:
    regions = written.regions
    yield Note(
        "regions",
        f"Released in {counted(len(regions), 'region')}. Verification, risk and loss cover "
        f"every row. Attribute inference and analyses are of {len(sample.table):,} of the written "
        "rows. Models, label rates and the other attacks are of a release of those rows alone, "
        "whose classes may be wider.",
    )
    of_sample = [one for one in sample.notes if isinstance(one, Note) and one.code != "ignored_key"]
    yield from (Note(one.code, f"In the sample: {one}", one.columns) for one in of_sample)
    seen = {(one.code, one.columns) for one in of_sample}
    yield from (one for one in written.found.notes if (one.code, one.columns) not in seen)
    # A region's figures are not the table's, so each kind of note is told once, as a region's.
    said = {(note.code, note.columns): note for region in regions for note in region.notes}
    for note in said.values():
        yield note if len(regions) == 1 else Note(note.code, f"In a region: {note}", note.columns)


def _weights(weigher: Weigher, dealt: list[Dealt]) -> list[Weight]:
    names = {key: name for one in dealt for key, name in one.group_names.items()}
    return [
        Weight(names[key], outcome == "1", int(rows), float(weigher.weights_.at[key, outcome]))
        for (key, outcome), rows in outcome_counts(dealt, "rows").stack().items()
        if rows
    ]
