"""The one table reader: a format's reader gives raw columns, and all are typed the same way."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from fairveil.addresses import file_of
from fairveil.compat import TEXT
from fairveil.errors import InputError
from fairveil.plan import Plan, PlanLike, as_plan, section
from fairveil.plan.input import WRITTEN, Input
from fairveil.plan.treatments import OF_NUMBERS
from fairveil.progress import step
from fairveil.table.package import PACKAGE, Package
from fairveil.table.reading.by_domain import CellReader, Fit, read_alone
from fairveil.table.reading.columns import Typer
from fairveil.table.reading.database import is_database, read_database
from fairveil.table.reading.files import read_file
from fairveil.table.reading.frames import ArrowFrame, read_arrow, read_frame, readable_alone
from fairveil.table.reading.limits import check_text
from fairveil.table.reading.numbered import asked_of
from fairveil.table.reading.raw import headers_for
from fairveil.table.reading.text import Text
from fairveil.table.reading.unused import unused_settings

TableLike: TypeAlias = pd.DataFrame | ArrowFrame | str | os.PathLike[str]

_NOTATION = r"\*|\[.+\.\..+\]\??|\{.*\}\??"
_MOST_KEPT = 3


@dataclass(frozen=True)
class Loaded:
    """A typed table, the choices made in reading it, and the columns that stay ambiguous."""

    frame: pd.DataFrame
    decisions: tuple[str, ...]
    doubts: dict[str, str]
    name: str | None
    sha256: str | None
    fits: tuple[Fit, ...] = ()


def load(
    source: TableLike,
    plan: Plan | None = None,
    *,
    used: Collection[str] | None = None,
    cells: Collection[str] = (),
    settings: Input | None = None,
    alone: Mapping[str, CellReader] | None = None,
) -> Loaded:
    """Read a table into int64, float64, datetime64 and category columns.

    A doubt about a column in `used` is an error. Columns in `cells` hold a release's notation and
    stay as they are written. The keys of `settings` override the plan's `[input]`, which does not
    apply to a table of one of our releases: that is read as its package says. With `alone`, each
    cell is read by its column's reader, nothing is learned from the rows, and none is an error.
    """
    given = settings.model_dump(exclude_none=True) if settings else {}
    package = _package_of(source)
    chosen = _as_released(given) if package else plan.input if plan else Input()
    chosen = chosen.model_copy(update=given)
    codes = [*(_codes(plan) if plan else ()), *(package.text if package else ())]
    with step("Reading the table"):
        if isinstance(source, pd.DataFrame):
            given_frame = source if alone is None else readable_alone(source, chosen.decimal)
            raw, name, digest = read_frame(given_frame), None, None
        elif isinstance(source, str | os.PathLike) and is_database(source):
            raw, name, digest = read_database(source, chosen)
        elif isinstance(source, str | os.PathLike):
            path = Path(os.path.expanduser(source))
            name = path.name
            raw, digest = read_file(path, chosen, alone)
        elif isinstance(source, ArrowFrame):
            raw, name, digest = read_arrow(source), None, None
        else:
            raise InputError(
                "A table is a pandas or Polars DataFrame, the path of a file or the address of a "
                f"database, not {type(source).__name__}."
            )
        if not package and settings != WRITTEN:
            raw.decisions.extend(unused_settings(chosen, raw.format))
        chosen = _keeping_numbers(chosen, plan, raw.columns)
        typer = Typer(raw, chosen, plan.columns.missing if plan else ())
        if alone is not None:
            readers = {h: read for n, read in alone.items() for h in headers_for(n, raw.columns)}
            frame, fits = read_alone(typer, readers)
            return Loaded(frame, tuple(raw.decisions), {}, name, digest, fits)
        for header, values in raw.columns.items():
            if isinstance(values, Text):
                check_text(header, values)
        as_written = _meant(cells, raw.columns) | raw.opaque.keys()
        frame = typer.frame(_meant(codes, raw.columns), as_written)
    found = typer.doubts | raw.opaque
    doubts = {column: found[column] for column in frame if column in found}
    return _sure_of(used, Loaded(frame, (*raw.decisions, *typer.decisions), doubts, name, digest))


def _sure_of(used: Collection[str] | None, loaded: Loaded) -> Loaded:
    needed = _meant(() if used is None else used, list(loaded.frame))
    for column, doubt in loaded.doubts.items():
        if column in needed:
            raise InputError(doubt)
    return loaded


class Remembering:
    """`load`, for tables that stay as they are. It reads one again only if a plan changes how."""

    def __init__(self) -> None:
        self._kept: dict[tuple[object, ...], dict[str, Loaded]] = {}

    def __call__(
        self,
        source: TableLike,
        plan: Plan,
        *,
        used: Collection[str] | None = None,
        alone: Mapping[str, CellReader] | None = None,
    ) -> Loaded:
        # A frame has no name to be known by again, and needs no parsing.
        if alone is not None or not isinstance(source, str | os.PathLike):
            return load(source, plan, used=used, alone=alone)
        names = sorted(set(_codes(plan))), sorted(set(_numbers(plan)))
        how = repr((plan.input, plan.columns.missing, bool(plan.safe_harbor), names))
        # A database is one source of many tables.
        table = os.fspath(source), plan.input.table_name, plan.input.query
        kept = self._kept.setdefault(table, {})
        kept[how] = loaded = kept.pop(how, None) or load(source, plan)
        if len(kept) > _MOST_KEPT:
            del kept[next(iter(kept))]
        return _sure_of(used, loaded)


def read_table(table: TableLike, plan: PlanLike | None = None, **settings: Any) -> pd.DataFrame:
    """Read a file or a DataFrame into typed columns, as every fairveil command does.

    A column that is ambiguous stays text, with a warning that names the setting that settles it.
    A release's columns have the types that its `datapackage.json` gives.

    Parameters
    ----------
    table : DataFrame, path or address
        A pandas or Polars DataFrame, a file in any format that fairveil reads, or a database.
    plan : Plan, dict or path, default None
        Its `[input]` applies, as do `missing` and `categorical` under `[columns]`. The last keeps
        the spelling of codes such as 250.10.
    **settings
        Keys of a plan's `[input]` section, such as `sheet`. They override the plan's.

    Examples
    --------
    >>> import fairveil, pathlib
    >>> _ = pathlib.Path("pay.csv").write_text("name;pay\\nAna;1.250\\nLuis;980\\n")
    >>> fairveil.read_table("pay.csv", decimal=",").to_dict("list")
    {'name': ['Ana', 'Luis'], 'pay': [1250, 980]}
    """
    overrides = section("input", settings)
    loaded = load(table, None if plan is None else as_plan(plan), settings=overrides)
    frame = loaded.frame
    for column, doubt in loaded.doubts.items():
        if not frame[column].cat.categories.str.fullmatch(_NOTATION).any():
            warnings.warn(doubt, stacklevel=2)
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), TEXT))


def _codes(plan: Plan) -> list[str]:
    """A person's or a household's ID is text, whatever it looks like."""
    return [*plan.columns.categorical, *filter(None, [plan.columns.person, plan.columns.household])]


def _package_of(table: TableLike) -> Package | None:
    return Package.describing(path) if (path := path_of(table)) else None


def _as_released(given: dict[str, Any]) -> Input:
    """Nothing in a release is a title, a unit, a footnote or a slip, whatever it looks like."""
    for key, written in WRITTEN.model_dump(exclude_none=True).items():
        if given.get(key, written) != written:
            raise InputError(
                f"This table is of a fairveil release, which has {key} = {written!r}. Leave {key} "
                f"out. If the file was saved again in another form, move it away from {PACKAGE}."
            )
    return WRITTEN.model_copy(update={"case": "keep"})


def _keeping_numbers(settings: Input, plan: Plan | None, headers: Collection[str]) -> Input:
    """Numbers that the plan compares, bounds or lists in a hierarchy are not taken for dates."""
    if plan is None or plan.safe_harbor or settings.dates is False:
        return settings
    names = _meant(_numbers(plan), headers)
    kept = {name: False for name in names if asked_of(settings, name) is None}
    return settings.model_copy(update={"dates": kept | (settings.dates or {})})


def _numbers(plan: Plan) -> list[str]:
    names = [
        *plan.columns.hierarchies,
        *plan.protected,
        *filter(None, [plan.columns.survey_weight]),
        *([plan.target.column] if plan.target else ()),
    ]
    names += [n for n, d in plan.domains.items() if not isinstance(getattr(d, "min", 0), str)]
    names += [
        n for n, rule in plan.treatments.items() if rule.among(*OF_NUMBERS) and not rule.days_since
    ]
    return names


def _meant(names: Collection[str], headers: Collection[str]) -> set[str]:
    return {header for name in names for header in headers_for(name, headers)}


def path_of(table: TableLike) -> Path | None:
    """None for a frame, whichever library's it is, and for the address of a server."""
    return file_of(table)
