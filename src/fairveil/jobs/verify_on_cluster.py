"""`verify` on a Dask cluster, for a folder of Parquet or CSV files."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from fairveil.cluster.checking.inputs import Checking, reading_of_any
from fairveil.cluster.checking.verifying import verify_parts
from fairveil.cluster.pieces import files_of
from fairveil.cluster.support import check_divisible
from fairveil.cluster.text_files import as_pieces
from fairveil.errors import InputError
from fairveil.jobs.writing.staging import hidden_in
from fairveil.parallel import on_cluster
from fairveil.pipeline.verification import lacking_weight, unchecked_alone
from fairveil.plan import Plan
from fairveil.plan.input import WRITTEN
from fairveil.privacy.records import Verification
from fairveil.table.package import Package
from fairveil.table.reading import TableLike, path_of
from fairveil.table.weights import weights_among


def verify_on_cluster(table: TableLike, plan: Plan, scheduler: Any) -> Verification:
    """Rows are exchanged through a hidden folder beside the table, which every worker can reach."""
    check_divisible(plan, releasing=False)
    parts, file = files_of(table), path_of(table)
    assert file is not None
    package = Package.beside(file)
    # Beside a release's public/, not inside it: nothing unverified may ever appear there.
    home = file.expanduser().resolve().parents[1 if package else 0]
    try:
        with hidden_in(home) as scratch, on_cluster(scheduler):
            pieces, _ = as_pieces(parts, WRITTEN if package else plan.input, scratch)
            reading = reading_of_any(pieces, plan, package.types if package else None)
            weights = weights_among(reading.types, reading.plan, package)
            found, _ = verify_parts(pieces, Checking(reading, weights, scratch))
    except OSError as error:
        raise InputError(f"Cannot use {home} for working files: {error.strerror}.") from None
    notes = [*lacking_weight(reading.plan, reading.types), *unchecked_alone(reading.plan)]
    return replace(found, notes=[*found.notes, *notes])
