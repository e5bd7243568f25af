"""Reads a release, whoever made it, with each row set beside its row of the original."""

from __future__ import annotations

import numpy as np
import pandas as pd

from fairveil.arrays import Indexes
from fairveil.compat import own_copy
from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.jobs.inputs.released_file import (
    SOURCE_ROW,
    for_other_file,
    package_of,
    read_key,
    read_release,
    read_translated,
    with_source_names,
)
from fairveil.pipeline.records import Run
from fairveil.pipeline.source import Source
from fairveil.progress import step
from fairveil.table.cells import cell_column, parse
from fairveil.table.coverage import Coverage
from fairveil.table.domain import UNSEEN, Domain
from fairveil.table.foreign import unreadable
from fairveil.table.kinds import distinct, kind_of
from fairveil.table.matching import UNMATCHED, Compared, assign
from fairveil.table.package import Package
from fairveil.table.reading import TableLike, path_of
from fairveil.table.weights import survey_weights_in, weights_among

_NEARLY_ALL = 0.99
_COUNT = "count"
_GIVE_A_KEY = f"a key: a table whose column {SOURCE_ROW} holds each row's number in the original"


def read_aligned(
    file: TableLike, source: Source, key: TableLike | None = None, *, match: bool = True
) -> Run:
    """The file in our notation, in its own order, indexed by source row.

    Without a key, rows go by position. With `match`, they do so only if their cells agree with it.
    """
    table, unread = read_translated(file, source)
    package, notes = package_of(file), []
    weights = _weight_column(table, source, package)
    shared = [name for name in source.released if name in table and name != weights]
    if not shared:
        raise InputError(
            "The file has none of the columns that the plan releases. Check that it has a header, "
            "with the original's names."
        )
    if not len(table):
        raise InputError("The file has a header and no rows.")
    for name, rows in unread.items():
        # A rare category that the original lacks is no notation, and hides little if it is.
        if match or source.types[name] != "category" or len(rows) > (1 - _NEARLY_ALL) * len(table):
            raise InputError(unreadable(name, rows))
        notes.append(
            f"{len(rows):,} cells of {name!r} are not in the original, and stand as written."
        )
    if key is None and package and (path := path_of(file)):
        stored = path.resolve().parent.parent / "private" / "key.csv"
        key = stored if stored.is_file() else None
    if key is None and _is_counted(table, source):
        table = table.take(np.repeat(np.arange(len(table)), table[_COUNT]))
        table = table.drop(columns=_COUNT).reset_index(drop=True)
        notes.append(f"Each row was repeated as often as its column {_COUNT!r} says.")

    survey, household = survey_weights_in(table, source.plan), source.plan.columns.household
    households = table.get(household)
    table = table.drop(columns=source.plan.columns.design, errors="ignore")
    added = [name for name in table if name not in source.table and name != weights]
    kept = [*shared, *added, *filter(None, [weights])]
    if added:
        notes.append(f"The original lacks {_names(added)}, kept as the file has it.")
    if dropped := [name for name in table if name not in kept]:
        notes.append(f"The plan does not release {_names(dropped)}, which was left out.")
    table = own_copy(table[kept])
    if weights:
        table[weights] = _weights(table[weights])
    generalized = tuple(name for name in shared if not _is_exact(table[name], source))
    for name in shared:
        if name not in generalized:
            table[name] = _typed(table[name], source)

    true = [name for name in shared if name not in source.drawn_columns] or shared
    with step("Matching rows"):
        rows, how = _source_rows(table[true], source, key, match)
    return Run(
        source=source,
        table=table.set_axis(pd.Index(rows)),
        suppressed=np.flatnonzero(np.bincount(rows, minlength=len(source.table)) == 0),
        generalized=generalized,
        weight_column=weights,
        survey=None if survey is None else pd.Series(survey, index=rows),
        households=None if households is None else households.set_axis(rows),
        notes=tuple(Note("alignment", text) for text in (how, *notes)),
    )


def read_synthetic(file: TableLike, source: Source) -> Run:
    """Rows that stand for nobody, so that there is nothing to match."""
    plan = for_other_file(source.plan)
    exact = {"quasi": [], "keep": [*plan.columns.keep, *plan.columns.quasi], "hierarchies": {}}
    table = read_release(file, plan.changed(columns=exact))
    table = with_source_names(table, source)
    weights = _weight_column(table, source, package_of(file))
    kept = [name for name in table if name in source.released or name == weights]
    return Run(source, table[kept], weight_column=weights, synthetic=source)


def _weight_column(table: pd.DataFrame, source: Source, package: Package | None) -> str | None:
    """Without a package to say so, a column that the original has is not weights."""
    if package:
        return package.weights if package.weights in table else None
    return weights_among([name for name in table if name not in source.table], source.plan, None)


def _names(columns: list[str]) -> str:
    return ", ".join(map(repr, columns))


def _is_counted(table: pd.DataFrame, source: Source) -> bool:
    """anonypy writes equal rows once, with their number."""
    if _COUNT not in table or _COUNT in source.table or table[_COUNT].dtype.kind != "i":
        return False
    return bool(table[_COUNT].min() > 0 and table[_COUNT].sum() == len(source.table))


def _weights(column: pd.Series) -> pd.Series:
    if kind_of(column) != "number" or not column.between(0, np.inf, inclusive="left").all():
        raise InputError(
            f"The column {column.name!r} is taken for weights, so each row needs a number from 0 "
            "up. If it is something else, rename it."
        )
    return column.astype(np.float64)


def _is_exact(column: pd.Series, source: Source) -> bool:
    labels = source.labels.get(str(column.name), {})
    return kind_of(column) != "category" or all(
        text not in labels and parse(text).exact for text in distinct(column)[1]
    )


def _typed(column: pd.Series, source: Source) -> pd.Series:
    kind = kind_of(source.table[column.name])
    if kind == kind_of(column):
        return column
    rows, texts = distinct(column)
    if kind == "category":
        return cell_column(rows, texts, column)
    values = pd.Series([next(iter(parse(text).values), None) for text in texts], dtype=object)
    if kind == "date":
        values = pd.Series(values.to_numpy().astype("datetime64[us]"))
    else:
        values = pd.to_numeric(values)
    return values.take(rows).set_axis(column.index)


def _source_rows(
    table: pd.DataFrame, source: Source, key: TableLike | None, match: bool
) -> tuple[Indexes, str]:
    size, total = len(table), len(source.table)
    columns, perturbed = {}, []
    for name, cells in table.items():
        domain = Domain(source.table[name])
        coverage = Coverage(cells, domain, source.labels.get(name))
        columns[name] = Compared(coverage, domain.codes(source.table[name]))
        if kind_of(cells) != "category" and (domain.codes(cells) == UNSEEN).any():
            perturbed.append(name)

    def true_share(rows: Indexes, ignored: list[str]) -> float:
        true = np.ones(size, dtype=bool)
        for name in columns.keys() - ignored:
            true &= columns[name].true_of(rows)
        return float(true.mean())

    def told(rows: Indexes, how: str) -> tuple[Indexes, str]:
        untrue = {name: int((~column.true_of(rows)).sum()) for name, column in columns.items()}
        found = ", ".join(f"{count:,} in {name!r}" for name, count in untrue.items() if count)
        differ = f" Some cells differ from their original: {found}." if found else ""
        return rows, f"Rows were matched to the original {how}.{differ}"

    if key is not None:
        rows = read_key(key, size, total)
        if np.bincount(rows).max() > 1:
            raise InputError("The key names a row of the original twice. Each can be used once.")
        return told(rows, "by the key")
    if size > total or (size < total and not match):
        raise InputError(
            f"The file has {size:,} rows and the original {total:,}, so it has "
            + (
                f"{size - total:,} too many. Is this the table that it was made from?"
                if size > total
                else f"{total - size:,} too few to go by position. Give {_GIVE_A_KEY}."
            )
        )
    in_order = np.arange(size)
    if size == total and (not match or true_share(in_order, []) >= _NEARLY_ALL):
        return told(in_order, "by position")
    # Means and noise are true of nobody. The other columns decide, if they can tell orders apart.
    if size == total and perturbed and true_share(in_order, perturbed) >= _NEARLY_ALL:
        by_chance = true_share(np.random.default_rng(0).permutation(size), perturbed)
        if by_chance < _NEARLY_ALL**10:
            return told(in_order, "by position")

    rows = assign(list(columns.values()))
    if len(left_over := np.flatnonzero(rows == UNMATCHED)):
        cause = (
            f"Some values of {_names(perturbed)} are not in the original, as with means or noise."
            if perturbed
            else "Check that it was made from this table, and that its cells are true."
        )
        raise InputError(
            f"The file cannot be matched to the original: at best {len(left_over):,} of its "
            f"{size:,} rows, such as row {left_over[0] + 1:,}, have no row of their own that they "
            f"are true of. {cause} To read it as it is, keep every row in the "
            "original's order."
        )
    return rows, (
        "Rows were matched to the original by their cells, each to a row of its own that it is "
        "true of. Where several fit, the choice is arbitrary; a key would settle it."
    )
