"""A first look at a table: how it reads, who stands out in it, and a plan to start from."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from fairveil.addresses import without_table
from fairveil.jobs.inspecting.examining import examine
from fairveil.jobs.inspecting.following import Family, follow
from fairveil.jobs.inspecting.listing import tables_of
from fairveil.jobs.writing.output import PathLike, claim, staged, write_text
from fairveil.plan import section
from fairveil.plan.input import Input
from fairveil.privacy.risk import Audience, table_risk
from fairveil.privacy.roles.records import Inspection, Plausible
from fairveil.progress import step
from fairveil.report import Report
from fairveil.report.starter_plan import starter_plan
from fairveil.table.reading import TableLike
from fairveil.table.reading.database import is_database, opened
from fairveil.table.reading.database.catalog import only_table


def inspect(
    table: TableLike, *, plan_out: PathLike | None = None, force: bool = False, **settings: Any
) -> Report:
    """Take a first look at a table: its columns' likely roles, its risk, and a starter plan.

    Parameters
    ----------
    table : DataFrame, path or address
        The table to look at. A database with several tables is listed, unless `table_name` names
        one. The starter plan then covers the tables that point at that one too.
    plan_out : path, default None
        A file to write the starter plan to.
    force : bool, default False
        Whether to replace that file.
    **settings
        Keys of a plan's `[input]` section, such as `sheet`. They go into the starter plan.

    Returns
    -------
    Report
        It counts the rows that are unique on the likely quasi-identifiers, and under
        `plausible` on the columns of unclear meaning too.
        `report["starter_plan"]` is the plan's text.

    Examples
    --------
    >>> import fairveil, pandas as pd
    >>> report = fairveil.inspect(pd.DataFrame({"age": [31, 31, 52], "sex": ["F", "F", "M"]}))
    >>> report["quasi"], report["unique_rows"]
    (['age', 'sex'], 1)
    """
    chosen = section("input", settings)
    place = None if plan_out is None else Path(plan_out)
    if place:
        claim(place.parent, [place.name], force, table)
    if isinstance(table, str | os.PathLike) and is_database(table):
        found = _of_database(os.fspath(table), chosen, for_a_plan=place is not None)
    else:
        found = _inspection(_alone(table, chosen), chosen)
    if place:
        with staged(place.parent, [place.name], force) as folder:
            write_text(folder / place.name, found.starter_plan)
    return Report(found)


def _alone(table: TableLike, settings: Input) -> Family:
    main = examine(table, settings)
    return Family(main, main.guesses(people := main.people()), next(iter(people), None))


def _of_database(database: str, settings: Input, *, for_a_plan: bool) -> Inspection:
    with opened(database, settings) as (snapshot, settings):
        if settings.query is not None:
            return _inspection(_alone(database, settings), settings)
        relations = snapshot.relations()
        if relations and not (settings.table_name or for_a_plan or only_table(relations)):
            return Inspection(
                0, (), (), {}, (), 0, 0.0, None, None, "", tables=tuple(tables_of(snapshot))
            )
        name = snapshot.find(settings.table_name).label
        settings, tables = settings.model_copy(update={"table_name": name}), tables_of(snapshot)
        family = follow(without_table(database), settings, tables)
    return replace(_inspection(family, settings), tables=tuple(tables))


def _inspection(family: Family, settings: Input) -> Inspection:
    loaded, settlement, columns = family.main.loaded, family.main.settlement, family.columns
    frame, rows, person = loaded.frame, len(loaded.frame), family.person
    audience = Audience(pd.factorize(frame[person], use_na_sentinel=False)[0] if person else None)
    unclear = [column.name for column in columns if column.unclear]
    quasi = [column.name for column in columns if column.role == "quasi"]
    unique_rows, prosecutor_max, prosecutor_mean = 0, None, None
    if quasi:
        with step("Counting unique rows"):
            risk = table_risk(frame, quasi, audience)
        unique_rows = risk.rows_by_class_size["1"]
        prosecutor_max, prosecutor_mean = risk.prosecutor_max, risk.prosecutor_mean
    given = settings.model_dump(exclude_none=True)
    return Inspection(
        rows=rows,
        columns=tuple(columns),
        reading=loaded.decisions,
        doubts=family.main.doubts | loaded.doubts,
        quasi=tuple(quasi),
        unique_rows=unique_rows,
        unique_share=unique_rows / max(rows, 1),
        prosecutor_max=prosecutor_max,
        prosecutor_mean=prosecutor_mean,
        starter_plan=starter_plan(
            columns,
            rows,
            loaded.doubts,
            given,
            settlement,
            person,
            family.related,
            family.not_followed,
        ),
        plausible=_plausible(frame, quasi, unclear, audience),
        person=None if family.related else person,
        related=tuple(family.related),
        not_followed=family.not_followed,
        settled={name: how for name, how in settlement.told().items() if name not in loaded.doubts},
    )


def _plausible(
    frame: pd.DataFrame, quasi: list[str], unclear: list[str], audience: Audience
) -> Plausible | None:
    if not unclear:
        return None
    with step("Counting unique rows on every plausible column"):
        risk = table_risk(frame, [*quasi, *unclear], audience)
    unique = risk.rows_by_class_size["1"]
    return Plausible(tuple(unclear), unique, risk.unique_share, risk.prosecutor_mean)
