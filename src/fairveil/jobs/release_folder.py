"""A release, and the folder that it is written to."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from fairveil.errors import Check, GuaranteeError, InputError
from fairveil.jobs.output import PRIVATE, PUBLIC, PathLike, staged, write_text
from fairveil.jobs.provenance import sha256
from fairveil.jobs.released_file import SOURCE_ROW, read_ours
from fairveil.pipeline.line import Protected, basis_of
from fairveil.pipeline.sanitizing import untrue_columns
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.privacy.records import Verification
from fairveil.privacy.verifier import sanitized_check, source_checks, verify_table
from fairveil.progress import step
from fairveil.report import Report
from fairveil.report.data_card import readme
from fairveil.report.package import datapackage
from fairveil.results import PublicColumn, PublicRecord, ReleaseRecord
from fairveil.table.cells import WEIGHT
from fairveil.table.package import PACKAGE
from fairveil.table.writing import write_table

FOLDERS = (PUBLIC, PRIVATE)
Format = Literal["csv", "parquet"]


class Release:
    """`data` is the table to share. `key` and `report` are the steward's, and stay private."""

    def __init__(self, source: Source, protected: Protected, record: ReleaseRecord) -> None:
        self._source, self._protected, self._record = source, protected, record
        self.data: pd.DataFrame = protected.table.reset_index(drop=True)
        self.key: pd.DataFrame = pd.DataFrame({SOURCE_ROW: protected.source_rows + 1})
        self.report: Report = Report(record)

    def __repr__(self) -> str:
        return repr(self.report)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    def write(self, out: PathLike, *, format: Format = "csv", force: bool = False) -> Path:
        """Write `public/` and `private/`, once the data file has been read back and verified."""
        with staged(out, FOLDERS, force) as folder:
            self._fill(folder, format)
        return Path(out)

    def _fill(self, folder: Path, format: Format) -> None:
        if format not in ("csv", "parquet"):
            raise InputError("The format should be csv or parquet.")
        pending, private = folder / "unverified", _private(folder)
        pending.mkdir()
        data = pending / f"data.{format}"
        write_table(self.data, data)
        record = self._verify_file(data)
        public = self._public(data.name, sha256(data))
        write_text(pending / "README.md", readme(public))
        write_text(pending / PACKAGE, json.dumps(datapackage(public), indent=2) + "\n")
        write_table(self.key, private / "key.csv")
        write_text(private / "plan.toml", _stored_plan(self._source, private).to_toml())
        hashes = record.provenance.hashes | {
            f"{place}/{file.relative_to(home).as_posix()}": sha256(file)
            for place, home in ((PUBLIC, pending), (PRIVATE, private))
            for file in sorted(home.rglob("*"))
            if file.is_file()
        }
        self.report = Report(replace(record, provenance=replace(record.provenance, hashes=hashes)))
        write_report(self.report, private)
        pending.rename(folder / PUBLIC)

    def _verify_file(self, data: Path) -> ReleaseRecord:
        record, source = self._record, self._source
        assert record.verification is not None
        basis = basis_of(source, self._protected)
        found = verified(read_ours(data, basis.plan, basis.types), source, self._protected)
        checks = [*found.checks, *record.checks[len(record.verification.checks) :]]
        record = replace(record, passed=found.passed, checks=checks, verification=found)
        if not found.passed:
            raise GuaranteeError(checks, Report(record))
        return record

    def _public(self, file: str, digest: str) -> PublicRecord:
        plan, keys = self._source.plan, self._source.plan.to_dict()
        return PublicRecord(
            file=file,
            sha256=digest,
            rows=len(self.data),
            columns=list(self._public_columns()),
            privacy=keys.get("privacy", {"method": "none"}),
            fairness=keys.get("fairness", {"method": "none"}),
            target=keys.get("target"),
            protected=list(plan.protected),
            version=self._record.provenance.versions["fairveil"],
        )

    def _public_columns(self) -> Iterator[PublicColumn]:
        records = {column.name: column for column in self._record.columns}
        for name in self.data.columns:
            if not (self._protected.weighted and name == WEIGHT):
                column = records[name]
                # A label that no cell uses could come from a hierarchy made from withheld rows.
                known = self._source.labels.get(column.name, {})
                used = set(self.data[column.name].unique()) if known else set()
                labels = {label: tuple(known[label]) for label in known if label in used}
                yield PublicColumn(column.name, column.type, column.role, column.treatment, labels)
        if self._protected.weighted:
            yield PublicColumn(WEIGHT, "number", "weight", "unchanged", {})


def verified(table: pd.DataFrame, source: Source, protected: Protected) -> Verification:
    """Verify what is about to be published, against the plan and the source."""
    expected = protected.table
    with step("Verifying"):
        if list(table.columns) != list(expected.columns) or len(table) != len(expected):
            raise GuaranteeError([Check("file", "the planned rows and columns", "others", False)])
        basis, rows = basis_of(source, protected), protected.source_rows
        untrue = untrue_columns(source.plan)
        true = [name for name in source.released if name not in untrue]
        checks = source_checks(table[true], source.table, rows, source.labels)
        if changed := [name for name in basis.released if name not in true]:
            checks.append(sanitized_check(table[changed], basis.table, rows, source.labels))
        return verify_table(table, basis.plan, weighted=protected.weighted, against_source=checks)


def write_failure(report: Report, out: PathLike, force: bool) -> Path:
    """Write a failed run's report, and return its page. It goes beside a release, never over it."""
    out = Path(out)
    if (out / PUBLIC).exists():
        out, force = out.resolve().with_name(f"{out.resolve().name}.failed"), True
        if (out / PUBLIC).exists():
            raise InputError(f"The run failed, and its report has no place: {out} holds a release.")
    with staged(out, FOLDERS, force) as folder:
        private = _private(folder)
        write_report(report, private)
        write_text(private / "plan.toml", Plan.from_dict(report.record.plan).to_toml())
    return out / PRIVATE / "report.html"


def write_report(report: Report, folder: Path) -> None:
    with step("Writing the report"):
        write_text(folder / "report.json", report.to_json() + "\n")
        write_text(folder / "report.html", report.to_html())


def _private(folder: Path) -> Path:
    (folder / PRIVATE).mkdir(mode=0o700)
    return folder / PRIVATE


def _stored_plan(source: Source, private: Path) -> Plan:
    """The plan as run, with its own copy of each hierarchy, so that it opens wherever it goes."""
    copies = {}
    for number, (name, hierarchy) in enumerate(source.hierarchies.items(), start=1):
        copies[name] = f"hierarchy-{number}.csv"
        with (private / copies[name]).open("w", encoding="utf-8-sig", newline="") as file:
            rows = ((value, *path) for value, path in hierarchy.paths.items())
            csv.writer(file, delimiter=";").writerows(rows)
    return source.plan.changed(columns={"hierarchies": copies}) if copies else source.plan
