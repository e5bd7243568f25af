"""A release, and the folder that it is written to."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

import pandas as pd

from fairveil.errors import GuaranteeError, InputError
from fairveil.jobs.inputs.released_file import SOURCE_ROW, read_ours
from fairveil.jobs.provenance import sha256
from fairveil.jobs.releasing.description import Measured, describe, public_record
from fairveil.jobs.releasing.tables import verified
from fairveil.jobs.writing.output import (
    PRIVATE,
    PUBLIC,
    PathLike,
    claim,
    place_for_failure,
    staged,
    write_text,
)
from fairveil.jobs.writing.reports import PAGE, write_report
from fairveil.pipeline.line import basis_of
from fairveil.plan import Plan
from fairveil.privacy.separate import SENSITIVE_FILE, take_apart
from fairveil.report import Report, Reported
from fairveil.results import ReleaseRecord
from fairveil.table.writing import write_table

FOLDERS = (PUBLIC, PRIVATE)
Format = Literal["csv", "parquet"]


class Release(Reported):
    """`data` is the table to share, with anatomy's `sensitive`. `key` and `report` stay private.

    Synthetic rows have no key.
    """

    def __init__(self, made: Measured, source_file: Path | None) -> None:
        self._made, self._source_file = made, source_file and source_file.resolve()
        source, protected = made.source, made.protected
        self.data: pd.DataFrame = made.whole.reset_index(drop=True)
        self.sensitive: pd.DataFrame | None = None
        if protected.classes is not None:
            self.data, self.sensitive = take_apart(self.data, source.plan.columns.sensitive)
        self.key: pd.DataFrame | None = None
        if protected.synthetic is None:
            self.key = pd.DataFrame({SOURCE_ROW: protected.source_rows + 1})
        self.report = Report(made.record)

    def write(self, out: PathLike, *, format: Format | None = None, force: bool = False) -> Path:
        """Write `public/` and `private/`, once the data file has been read back and verified."""
        check_format(format)
        claim(out, FOLDERS, force, self._source_file)
        with staged(out, FOLDERS, force) as folder:
            self._fill(folder, format or "csv")
        return Path(out)

    def _fill(self, folder: Path, format: Format) -> None:
        source, pending, private = self._made.source, folder / "unverified", private_folder(folder)
        pending.mkdir()
        data = pending / f"data.{format}"
        write_table(self.data, data)
        second = data.with_stem(SENSITIVE_FILE)
        if self.sensitive is not None:
            write_table(self.sensitive, second)
        record = self._verify_file(data)
        labelled = source.labels.keys() & set(self._made.whole.columns)
        used = {name: set(self._made.whole[name].unique()) for name in labelled}
        public = public_record(self._made, data.name, sha256(data), used)
        if self.sensitive is not None:
            public = replace(public, sensitive_file=second.name, sensitive_sha256=sha256(second))
        if self.key is not None:
            write_table(self.key, private / "key.csv")
        if self._made.codes is not None:
            real = source.table[source.plan.columns.person]
            pairs = pd.DataFrame({"code": self._made.codes, "person": real}).drop_duplicates()
            write_table(pairs, private / "persons.csv")
        self.report = describe(pending, private, public, record, source)
        pending.rename(folder / PUBLIC)

    def _verify_file(self, data: Path) -> ReleaseRecord:
        record, source, protected = self._made.record, self._made.source, self._made.protected
        assert record.verification is not None
        basis = basis_of(source, protected)
        table = read_ours(data, basis.plan, basis.types, separate=self.sensitive is not None)
        found = verified(table, self._made.whole, source, protected)
        checks = [*found.checks, *record.checks[len(record.verification.checks) :]]
        record = replace(record, passed=found.passed, checks=checks, verification=found)
        if not found.passed:
            raise GuaranteeError(checks, Report(record))
        return record


def check_format(format: str | None) -> None:
    if format not in (None, *get_args(Format)):
        raise InputError("The format should be csv or parquet.")


def write_failure(report: Report, out: PathLike, force: bool) -> Path:
    """Write a failed run's report, and return its page."""
    out, force = place_for_failure(out, PUBLIC, force)
    with staged(out, FOLDERS, force) as folder:
        private = private_folder(folder)
        write_report(report, private)
        write_text(private / "plan.toml", Plan.from_dict(report["plan"]).to_toml())
    return out / PRIVATE / PAGE


def private_folder(folder: Path) -> Path:
    (folder / PRIVATE).mkdir(mode=0o700)
    return folder / PRIVATE
