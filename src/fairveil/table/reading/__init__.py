"""The one table reader: a format's reader gives raw columns, and all are typed the same way."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from fairveil.errors import InputError
from fairveil.plan import Plan, PlanLike, as_plan
from fairveil.plan.input import WRITTEN, Input
from fairveil.progress import step
from fairveil.table.package import Package
from fairveil.table.reading.columns import Typer
from fairveil.table.reading.files import read_file
from fairveil.table.reading.frames import ArrowFrame, read_arrow, read_frame
from fairveil.table.reading.limits import check_text
from fairveil.table.reading.text import Text

TableLike: TypeAlias = pd.DataFrame | ArrowFrame | str | os.PathLike[str]

_NOTATION = r"\*|\[.+\.\..+\]\??|\{.*\}\??"


@dataclass(frozen=True)
class Loaded:
    """A typed table, the choices made in reading it, and the columns that stay ambiguous."""

    frame: pd.DataFrame
    decisions: tuple[str, ...]
    doubts: dict[str, str]
    name: str | None
    sha256: str | None


def load(
    source: TableLike,
    plan: Plan | None = None,
    *,
    used: Collection[str] | None = None,
    cells: Collection[str] = (),
    settings: Input | None = None,
) -> Loaded:
    """Read a table into int64, float64, datetime64 and category columns.

    A doubt about a column in `used` is an error. Columns in `cells` hold a release's notation and
    stay as they are written. The keys of `settings` override the plan's `[input]`.
    """
    chosen = plan.input if plan else Input()
    if settings:
        chosen = chosen.model_copy(update=settings.model_dump(exclude_none=True))
    with step("Reading the table"):
        if isinstance(source, pd.DataFrame):
            raw, name, digest = read_frame(source), None, None
        elif isinstance(source, str | os.PathLike):
            path = Path(os.path.expanduser(source))
            name = path.name
            # Nothing in a release of ours is a title, a unit or a footnote, whatever it looks like.
            chosen = WRITTEN if Package.beside(path) else chosen
            raw, digest = read_file(path, chosen)
        elif isinstance(source, ArrowFrame):
            raw, name, digest = read_arrow(source), None, None
        else:
            raise InputError(
                "A table is a pandas or Polars DataFrame or the path of a file, "
                f"not {type(source).__name__}."
            )
        for header, values in raw.columns.items():
            if isinstance(values, Text):
                check_text(header, values)
        typer = Typer(raw, chosen, plan.columns.missing if plan else ())
        categorical = _headers_of(plan.columns.categorical if plan else (), raw.columns)
        frame = typer.frame(categorical, _headers_of(cells, raw.columns))
    doubts = {column: typer.doubts[column] for column in frame if column in typer.doubts}
    needed = _headers_of(() if used is None else used, raw.columns)
    for column, doubt in doubts.items():
        if column in needed:
            raise InputError(doubt)
    return Loaded(frame, (*raw.decisions, *typer.decisions), doubts, name, digest)


def read_table(source: TableLike, plan: PlanLike | None = None, **settings: Any) -> pd.DataFrame:
    """Read a file or a DataFrame as every fairveil command does.

    `settings` are the keys of the plan's `[input]` section. A column that is ambiguous stays text,
    with a warning that names the setting that settles it.
    """
    overrides = Plan.from_dict({"columns": {}, "input": settings}).input
    loaded = load(source, None if plan is None else as_plan(plan), settings=overrides)
    frame = loaded.frame
    package = Package.beside(path) if (path := path_of(source)) else None
    for column, doubt in loaded.doubts.items():
        if package and package.labels.get(column):
            continue
        if not frame[column].cat.categories.str.fullmatch(_NOTATION).any():
            warnings.warn(doubt, stacklevel=2)
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), "str"))


def _headers_of(names: Collection[str], headers: Collection[str]) -> set[str]:
    """The headers that these names mean: the same one, or those that differ in case alone."""
    exact = {name.strip() for name in names if name.strip() in headers}
    folded = {name.strip().casefold() for name in names if name.strip() not in headers}
    return exact | {header for header in headers if header.casefold() in folded}


def path_of(table: TableLike) -> Path | None:
    """None for a frame, whichever library's it is."""
    return Path(table) if isinstance(table, str | os.PathLike) else None
