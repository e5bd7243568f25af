"""A release on one machine: its tables, and writing them."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd

from fairveil.errors import InputError
from fairveil.jobs.inputs.previous import store
from fairveil.jobs.inputs.released_file import SOURCE_ROW, read_ours
from fairveil.jobs.provenance import sha256
from fairveil.jobs.releasing.evidence import examine
from fairveil.jobs.releasing.publishing import (
    FOLDERS,
    Draft,
    Inputs,
    public_record,
    public_table,
    replacing,
)
from fairveil.jobs.writing.output import PathLike, staged
from fairveil.jobs.writing.ownership import KEY, PERSONS
from fairveil.pipeline.records import Run
from fairveil.pipeline.series import as_earlier
from fairveil.privacy.separate import SENSITIVE_FILE, take_apart
from fairveil.report import Report, Reported
from fairveil.results import ReleaseRecord
from fairveil.table.writing import write_table

Format = Literal["csv", "parquet"]


class Release(Reported):
    """A protected table and its evidence, as `release` returns them.

    `data` is the table to share, with anatomy's `sensitive`. `key` and `report` stay private.
    Synthetic rows have no key. `tables` has the related tables to share, by name.
    """

    def __init__(self, made: Run, record: ReleaseRecord, inputs: Inputs) -> None:
        self._made, self._record = made, record
        self._inputs = inputs
        self.data: pd.DataFrame = made.published.reset_index(drop=True)
        self.sensitive: pd.DataFrame | None = None
        if made.classes is not None:
            self.data, self.sensitive = take_apart(self.data, made.source.plan.columns.sensitive)
        self.tables: dict[str, pd.DataFrame] = {
            name: events.published.reset_index(drop=True) for name, events in made.related.items()
        }
        self.key: pd.DataFrame | None = None
        if made.synthetic is None:
            self.key = pd.DataFrame({SOURCE_ROW: made.source_rows + 1})
        self.report = Report(record)

    def write(self, out: PathLike, *, format: Format | None = None, force: bool = False) -> Path:
        """Write `public/` and `private/`, once the data file has been read back and verified.

        Parameters
        ----------
        out : path
            The folder to hold the two. It is returned, as a Path.
        format : {"csv", "parquet"}, default None
            Of the data file: by default CSV.
        force : bool, default False
            Whether to replace an earlier output.

        Examples
        --------
        >>> import fairveil, pandas as pd
        >>> plan = {"columns": {"quasi": ["age"]}, "privacy": {"method": "mondrian", "k": 2}}
        >>> folder = fairveil.release(pd.DataFrame({"age": [31, 35]}), plan).write("shared")
        >>> sorted(file.name for file in (folder / "public").iterdir())
        ['README.md', 'data.csv', 'datapackage.json']
        """
        check_format(format)
        self._inputs.claim(out, force)
        with staged(out, FOLDERS, force) as folder:
            self._fill(folder, format or "csv", Path(out))
        return Path(out)

    def _fill(self, folder: Path, format: Format, over: Path | None = None) -> None:
        """Write, read back, verify, judge, and only then publish, perhaps `over` another."""
        made, draft = self._made, Draft(folder)
        data = draft.unverified / f"data.{format}"
        second = data.with_stem(SENSITIVE_FILE)
        write_table(self.data, data)
        if self.sensitive is not None:
            write_table(self.sensitive, second)
        basis, related = made.basis, {}
        written = read_ours(data, basis.plan, basis.types, separate=self.sensitive is not None)
        for name, events in made.related.items():
            write_table(self.tables[name], file := data.with_stem(name))
            related[name] = read_ours(file, events.source.plan, events.source.types)
        record = examine(self._record, made, written, related)

        public = public_record(made, record, data.name, sha256(data), _labels_used(made))
        if self.sensitive is not None:
            public = replace(public, sensitive_file=second.name, sensitive_sha256=sha256(second))
        tables = {
            name: public_table(public, made, name, data.with_stem(name), _labels_used(events))
            for name, events in made.related.items()
        }
        self._keep_private(draft.private)
        if made.source.secret and (latest := as_earlier(made, written, related)):
            store(draft.private, latest, made.source.earlier)
        public, record = replace(public, tables=tables), replacing(record, over) if over else record
        self.report = draft.publish(public, record, made.source)

    def _keep_private(self, private: Path) -> None:
        """What leads back from the release to its source."""
        made = self._made
        if self.key is not None:
            write_table(self.key, private / KEY)
        for name, events in made.related.items():
            rows = np.flatnonzero(events.source.of_someone)[events.source_rows]
            write_table(pd.DataFrame({SOURCE_ROW: rows + 1}), private / f"key-{name}.csv")
        if made.codes is not None:
            real = made.source.table[made.source.plan.columns.person]
            pairs = pd.DataFrame({"code": made.codes, "person": real}).drop_duplicates()
            write_table(pairs, private / PERSONS)


def _labels_used(made: Run) -> dict[str, set[str]]:
    labelled = made.source.labels.keys() & set(made.published.columns)
    return {name: set(made.published[name].unique()) for name in labelled}


def check_format(format: str | None) -> None:
    if format not in (None, *get_args(Format)):
        raise InputError("The format should be csv or parquet.")
