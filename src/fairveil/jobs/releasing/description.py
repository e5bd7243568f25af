"""All that goes with a release's verified data, for the recipient and for the steward."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from fairveil.jobs.provenance import sha256
from fairveil.jobs.writing.output import PRIVATE, PUBLIC, write_text
from fairveil.jobs.writing.reports import write_report
from fairveil.pipeline.line import Protected, basis_of
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.privacy.separate import CLASS
from fairveil.report import Report
from fairveil.report.data_card import readme
from fairveil.report.package import datapackage
from fairveil.results import PublicColumn, PublicRecord, ReleaseRecord
from fairveil.table.cells import WEIGHT
from fairveil.table.package import PACKAGE


@dataclass(frozen=True)
class Measured:
    """A protected table that passed every check in memory.

    `whole` is all that is published, with the people's `codes` in it.
    """

    source: Source
    protected: Protected
    codes: pd.Series | None
    whole: pd.DataFrame
    record: ReleaseRecord


def public_record(
    made: Measured, file: str, digest: str, used: Mapping[str, set[str]]
) -> PublicRecord:
    """`used` has the hierarchy labels that occur in each column."""
    plan, keys = made.source.plan, made.source.plan.to_dict()
    return PublicRecord(
        file=file,
        sha256=digest,
        rows=len(made.protected.table),
        columns=list(_public_columns(made, used)),
        privacy=keys.get("privacy", {"method": "none"}),
        fairness=keys.get("fairness", {"method": "none"}),
        target=(made.protected.synthetic or made.source).plan.to_dict().get("target"),
        protected=list(plan.protected),
        version=made.record.provenance.versions["fairveil"],
        counted="people" if plan.columns.person else "rows",
        threshold=plan.model.threshold,
        safe_harbor=keys.get("safe_harbor"),
    )


def _public_columns(made: Measured, used: Mapping[str, set[str]]) -> Iterator[PublicColumn]:
    source, protected = made.source, made.protected
    records = {column.name: column for column in made.record.columns}
    types = basis_of(source, protected).types
    for name in made.whole.columns:
        if protected.weighted and name == WEIGHT:
            yield PublicColumn(name, "number", "weight", "unchanged", {})
        elif protected.classes is not None and name == CLASS:
            yield PublicColumn(name, "number", "class", "unchanged", {})
        elif name == source.plan.columns.person:
            yield PublicColumn(name, "category", "person", "coded", {})
        else:
            # A label that no cell uses could come from a hierarchy made from withheld rows.
            known, column = source.labels.get(name, {}), records[name]
            labels = {label: tuple(known[label]) for label in known if label in used[name]}
            yield PublicColumn(name, types[name], column.role, column.treatment, labels)


def describe(
    pending: Path, private: Path, public: PublicRecord, record: ReleaseRecord, source: Source
) -> Report:
    write_text(pending / "README.md", readme(public))
    write_text(pending / PACKAGE, json.dumps(datapackage(public), indent=2) + "\n")
    write_text(private / "plan.toml", _stored_plan(source, private).to_toml())
    hashes = record.provenance.hashes | {
        f"{place}/{file.relative_to(home).as_posix()}": sha256(file)
        for place, home in ((PUBLIC, pending), (PRIVATE, private))
        for file in sorted(home.rglob("*"))
        if file.is_file()
    }
    report = Report(replace(record, provenance=replace(record.provenance, hashes=hashes)))
    write_report(report, private)
    return report


def _stored_plan(source: Source, private: Path) -> Plan:
    """The plan as run, with its own copy of each hierarchy, so that it opens wherever it goes."""
    copies = {}
    for number, (name, hierarchy) in enumerate(source.hierarchies.items(), start=1):
        copies[name] = f"hierarchy-{number}.csv"
        with (private / copies[name]).open("w", encoding="utf-8-sig", newline="") as file:
            rows = ((value, *path) for value, path in hierarchy.paths.items())
            csv.writer(file, delimiter=";").writerows(rows)
    return source.plan.changed(columns={"hierarchies": copies}) if copies else source.plan
