"""Reads a released table, ours or another tool's, and its key."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.pipeline.columns import blurred_columns
from fairveil.pipeline.names import header_for, require
from fairveil.pipeline.registry import methods_of
from fairveil.pipeline.sanitizing import latent_among, untrue_columns
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.plan.input import WRITTEN, Input
from fairveil.privacy.separate import CLASS, SENSITIVE_FILE, put_together
from fairveil.table.cells import ANYTHING, cell_column, parse, write_set
from fairveil.table.domain import UNSEEN, Domain
from fairveil.table.foreign import translate_readable
from fairveil.table.kinds import Kind, distinct, kind_of
from fairveil.table.package import Package
from fairveil.table.reading import TableLike, load, path_of
from fairveil.table.reading.database import one_snapshot
from fairveil.table.weights import planned_weights

SOURCE_ROW = "source_row"
# What other tools write in place of a number that is missing or suppressed.
_GAPS = ("NULL", "null", "NA", "N/A", "<NA>", "NaN", "nan", "NaT", "None", ANYTHING)
_OF_VALUES = ("labels", "day_first", "latest_year", "dates", "mixed", "case")


def read_ours(
    file: TableLike, plan: Plan, types: Mapping[str, Kind], *, separate: bool = False
) -> pd.DataFrame:
    """The plan's `[input]` and spellings of missing are about the source, so they do not apply."""
    harbor = plan.safe_harbor
    pooled = [*harbor.ages, *harbor.birth_dates] if harbor else []
    text = [name for name, kind in types.items() if kind == "category"]

    def read(table: TableLike) -> pd.DataFrame:
        return load(table, cells=[*plan.columns.quasi, *text, *pooled], settings=WRITTEN).frame

    if not separate or (path := path_of(file)) is None:
        return read(file)
    return put_together(read(file), read(path.with_stem(SENSITIVE_FILE)))


def for_other_file(plan: Plan) -> Plan:
    """Lines to skip in the source are rows elsewhere, so only settings of values carry over."""
    keys = plan.to_dict()
    keys["input"] = {name: v for name, v in keys.get("input", {}).items() if name in _OF_VALUES}
    return Plan.from_dict(keys)


def package_of(file: TableLike) -> Package | None:
    return Package.beside(path) if (path := path_of(file)) else None


def _read_packaged(file: TableLike, plan: Plan, package: Package) -> pd.DataFrame:
    # Latent quasi-identifiers may hold ranges, and the plan does not name them.
    ranged: dict[str, Kind] = {
        name: "category" for name in latent_among(package.roles) if package.roles[name] == "quasi"
    }
    return read_ours(
        file, plan, package.types | ranged, separate=package.roles.get(CLASS) == "class"
    )


def _latent_quasi(file: TableLike, plan: Plan) -> list[str]:
    if not (methods_of(plan).fairness.cells == "latent" and plan.columns.quasi):
        return []
    return latent_among(load(file, plan, settings=Input(mixed="text")).frame)


@one_snapshot()
def read_release(file: TableLike, plan: Plan) -> pd.DataFrame:
    if package := package_of(file):
        return _read_packaged(file, plan, package)
    quasi = [*plan.columns.quasi, *_latent_quasi(file, plan)]
    loaded = load(file, plan, cells=quasi)
    table, doubts = loaded.frame, dict(loaded.doubts)
    if gapped := [name for name in table if name not in quasi and _has_gaps(table[name])]:
        # Only among numbers or dates: in a column of text, NA may be Namibia.
        missing = [*plan.columns.missing, *_GAPS]
        again = load(file, plan.changed(columns={"missing": missing}), cells=quasi)
        for name in gapped:
            if kind_of(again.frame[name]) != "category":
                table[name] = again.frame[name]
                doubts.pop(name, None)
            if name in again.doubts:
                doubts[name] = again.doubts[name]
    for name in plan.columns.sensitive:
        if (header := header_for(name, list(table.columns))) in doubts:
            raise InputError(doubts[header])
    return table


def _has_gaps(column: pd.Series) -> bool:
    return kind_of(column) == "category" and bool(column.isin(_GAPS).any())


def suppressed_rows(table: pd.DataFrame, quasi: Sequence[str]) -> NDArray[np.bool_]:
    """Other tools keep a suppressed row in the file, with `*` for each quasi-identifier."""
    starred = np.full(len(table), bool(quasi))
    for name in quasi:
        rows, texts = distinct(table[name])
        starred &= np.array([set(text.strip()) == {ANYTHING} for text in texts], bool)[rows]
    return starred


def with_source_names(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    headers = list(source.table.columns)
    # The weights are not a withheld column that is spelled much like them.
    if methods_of(source.plan).fairness.stage == "weigh":
        headers.append(planned_weights(source.plan))
    table = table.rename(
        columns=lambda name: name if name in headers else header_for(name, headers) or name
    )
    if len(twice := table.columns[table.columns.duplicated()]):
        raise InputError(f"Two columns of the file could be {twice[0]!r}. Remove or rename one.")
    return table


@one_snapshot()
def read_translated(
    file: TableLike, source: Source
) -> tuple[pd.DataFrame, dict[str, NDArray[np.intp]]]:
    """The file with its released columns in our notation, and the rows of its unreadable cells."""
    plan, labels = for_other_file(source.plan), source.labels
    if package := package_of(file):
        table = _read_packaged(file, plan, package)
        for name, used in package.labels.items():
            # The plan in hand may lack the hierarchy that the release was made with.
            if name in table and (unknown := used.keys() - labels.get(name, {}).keys()):
                rows, texts = distinct(table[name])
                cells = [write_set(used[text]) if text in unknown else text for text in texts]
                table[name] = cell_column(rows, cells, table[name])
        table = typed = with_source_names(table, source)
    else:
        as_text = [*source.released, *_latent_quasi(file, plan)]
        table = with_source_names(load(file, plan, cells=as_text).frame, source)
        # The plan's `mixed` could blank the ranges in a column of numbers.
        typed = with_source_names(load(file, plan, settings=Input(mixed="text")).frame, source)

    unread = {}
    # Our own sanitized cells need no translation, and may hold values that the original lacks.
    ours = [*untrue_columns(plan), *blurred_columns(plan)] if package else []
    # No original has what a treatment drew, whoever's file it is. PRAM draws the original's values.
    for name in [n for n in source.drawn_columns if n in table and not plan.treated[n].pram]:
        ours.append(name)
        if kind_of(typed[name]) == source.types[name] != "category":
            table[name] = typed[name]
    for name in [name for name in source.released if name in table and name not in ours]:
        domain = Domain(source.table[name])
        alike = domain.ordered and kind_of(typed[name]) == domain.kind
        # A column of `20,30` passes for decimals, so only the original's own values are trusted.
        if alike and (package or (domain.codes(typed[name]) != UNSEEN).all()):
            table[name] = typed[name]
            continue
        cells_read, rows = translate_readable(
            table[name], domain, labels.get(name), plan.columns.missing
        )
        if len(rows) and alike and all(parse(text).exact for text in distinct(cells_read)[1]):
            table[name] = typed[name]
        elif len(rows):
            table[name], unread[name] = cells_read, rows
        elif not package:
            table[name] = cells_read
    return table, unread


def read_key(key: TableLike, released: int, original: int) -> NDArray[np.intp]:
    """For each released row, its place in the original, from 0."""
    table = load(key).frame
    column = table[require(SOURCE_ROW, list(table.columns), "A key", "this one")]
    if len(column) != released:
        raise InputError(
            f"The key has {len(column):,} rows and the release {released:,}. Use the key.csv that "
            "was written with this release."
        )
    if kind_of(column) != "number" or not column.isin(np.arange(1, original + 1)).all():
        raise InputError(
            f"The key should hold row numbers from 1 to {original:,}, the original's length. "
            "Is this the table that the release was made from?"
        )
    return column.to_numpy(dtype=np.intp) - 1
