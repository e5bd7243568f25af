"""A release, and the folder that it is written to."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from fairveil.errors import GuaranteeError, InputError
from fairveil.jobs.output import PRIVATE, PUBLIC, PathLike, staged, write_text
from fairveil.jobs.provenance import sha256
from fairveil.jobs.release_files import person_codes, verified, whole_table
from fairveil.jobs.released_file import SOURCE_ROW, read_ours
from fairveil.pipeline.line import Protected, basis_of
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.privacy.separate import CLASS, SENSITIVE_FILE, take_apart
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
    """`data` is the table to share, with anatomy's `sensitive`. `key` and `report` stay private.

    Synthetic rows have no key.
    """

    def __init__(self, source: Source, protected: Protected, record: ReleaseRecord) -> None:
        self._source, self._protected, self._record = source, protected, record
        self._codes = person_codes(source, record.provenance.seed)
        self._whole = whole_table(source, protected, self._codes)
        self.data: pd.DataFrame = self._whole.reset_index(drop=True)
        self.sensitive: pd.DataFrame | None = None
        if protected.classes is not None:
            self.data, self.sensitive = take_apart(self.data, source.plan.columns.sensitive)
        self.key: pd.DataFrame | None = None
        if protected.synthetic is None:
            self.key = pd.DataFrame({SOURCE_ROW: protected.source_rows + 1})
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
        pending, private = folder / "unverified", private_folder(folder)
        pending.mkdir()
        data = pending / f"data.{format}"
        write_table(self.data, data)
        second = data.with_stem(SENSITIVE_FILE)
        if self.sensitive is not None:
            write_table(self.sensitive, second)
        record = self._verify_file(data)
        labelled = self._source.labels.keys() & set(self._whole.columns)
        used = {name: set(self._whole[name].unique()) for name in labelled}
        public = self._public(data.name, sha256(data), used)
        if self.sensitive is not None:
            public = replace(public, sensitive_file=second.name, sensitive_sha256=sha256(second))
        if self.key is not None:
            write_table(self.key, private / "key.csv")
        if self._codes is not None:
            real = self._source.table[self._source.plan.columns.person]
            pairs = pd.DataFrame({"code": self._codes, "person": real}).drop_duplicates()
            write_table(pairs, private / "persons.csv")
        self.report = self._describe(pending, private, public, record, self._source.plan)
        pending.rename(folder / PUBLIC)

    def _describe(
        self, pending: Path, private: Path, public: PublicRecord, record: ReleaseRecord, plan: Plan
    ) -> Report:
        """Write all that goes with the verified data, for the recipient and for the steward."""
        write_text(pending / "README.md", readme(public))
        write_text(pending / PACKAGE, json.dumps(datapackage(public), indent=2) + "\n")
        write_text(private / "plan.toml", _stored_plan(self._source.under(plan), private).to_toml())
        hashes = record.provenance.hashes | {
            f"{place}/{file.relative_to(home).as_posix()}": sha256(file)
            for place, home in ((PUBLIC, pending), (PRIVATE, private))
            for file in sorted(home.rglob("*"))
            if file.is_file()
        }
        report = Report(replace(record, provenance=replace(record.provenance, hashes=hashes)))
        write_report(report, private)
        return report

    def _verify_file(self, data: Path) -> ReleaseRecord:
        record, source = self._record, self._source
        assert record.verification is not None
        basis = basis_of(source, self._protected)
        table = read_ours(data, basis.plan, basis.types, separate=self.sensitive is not None)
        found = verified(table, self._whole, source, self._protected)
        checks = [*found.checks, *record.checks[len(record.verification.checks) :]]
        record = replace(record, passed=found.passed, checks=checks, verification=found)
        if not found.passed:
            raise GuaranteeError(checks, Report(record))
        return record

    def _public(self, file: str, digest: str, used: Mapping[str, set[str]]) -> PublicRecord:
        plan, keys = self._source.plan, self._source.plan.to_dict()
        return PublicRecord(
            file=file,
            sha256=digest,
            rows=len(self.data),
            columns=list(self._public_columns(used)),
            privacy=keys.get("privacy", {"method": "none"}),
            fairness=keys.get("fairness", {"method": "none"}),
            target=(self._protected.synthetic or self._source).plan.to_dict().get("target"),
            protected=list(plan.protected),
            version=self._record.provenance.versions["fairveil"],
            counted="people" if plan.columns.person else "rows",
            safe_harbor=keys.get("safe_harbor"),
        )

    def _public_columns(self, used: Mapping[str, set[str]]) -> Iterator[PublicColumn]:
        records = {column.name: column for column in self._record.columns}
        types = basis_of(self._source, self._protected).types
        for name in self._whole.columns:
            if self._protected.weighted and name == WEIGHT:
                yield PublicColumn(name, "number", "weight", "unchanged", {})
            elif self._protected.classes is not None and name == CLASS:
                yield PublicColumn(name, "number", "class", "unchanged", {})
            elif name == self._source.plan.columns.person:
                yield PublicColumn(name, "category", "person", "coded", {})
            else:
                # A label that no cell uses could come from a hierarchy made from withheld rows.
                known, column = self._source.labels.get(name, {}), records[name]
                labels = {label: tuple(known[label]) for label in known if label in used[name]}
                yield PublicColumn(name, types[name], column.role, column.treatment, labels)


def write_failure(report: Report, out: PathLike, force: bool) -> Path:
    """Write a failed run's report, and return its page. It goes beside a release, never over it."""
    out = Path(out)
    if (out / PUBLIC).exists():
        out, force = out.resolve().with_name(f"{out.resolve().name}.failed"), True
        if (out / PUBLIC).exists():
            raise InputError(f"The run failed, and its report has no place: {out} holds a release.")
    with staged(out, FOLDERS, force) as folder:
        private = private_folder(folder)
        write_report(report, private)
        write_text(private / "plan.toml", Plan.from_dict(report.record.plan).to_toml())
    return out / PRIVATE / "report.html"


def write_report(report: Report, folder: Path) -> None:
    with step("Writing the report"):
        write_text(folder / "report.json", report.to_json() + "\n")
        write_text(folder / "report.html", report.to_html())


def private_folder(folder: Path) -> Path:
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
