"""A first look at a table: how it reads, who stands out in it, and a plan to start from."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from fairveil.jobs.writing.output import PathLike, claim, staged, write_text
from fairveil.plan import section
from fairveil.privacy.risk import table_risk
from fairveil.privacy.roles.guessing import guess
from fairveil.privacy.roles.records import Inspection
from fairveil.progress import step
from fairveil.report import Report
from fairveil.report.starter_plan import starter_plan
from fairveil.table.reading import TableLike, load


def inspect(
    table: TableLike, *, plan_out: PathLike | None = None, force: bool = False, **settings: Any
) -> Report:
    """Guess each column's role, and count the rows that are unique on the quasi-identifiers.

    `settings` are the keys of the plan's `[input]` section, and go into the starter plan.
    """
    chosen = section("input", settings)
    place = None if plan_out is None else Path(plan_out)
    if place:
        claim(place.parent, [place.name], force, table)
    loaded = load(table, settings=chosen)
    frame, rows = loaded.frame, len(loaded.frame)
    columns = []
    with step("Guessing the columns' roles", frame.shape[1]) as advance:
        for name, column in frame.items():
            columns.append(guess(name, column, doubtful=name in loaded.doubts))
            advance()
    quasi = [column.name for column in columns if column.role == "quasi"]
    unique_rows, prosecutor_max, prosecutor_mean = 0, None, None
    if quasi:
        with step("Counting unique rows"):
            risk = table_risk(frame, quasi)
        unique_rows = risk.rows_by_class_size["1"]
        prosecutor_max, prosecutor_mean = risk.prosecutor_max, risk.prosecutor_mean
    found = Inspection(
        rows=rows,
        columns=tuple(columns),
        reading=loaded.decisions,
        doubts=loaded.doubts,
        quasi=tuple(quasi),
        unique_rows=unique_rows,
        unique_share=unique_rows / max(rows, 1),
        prosecutor_max=prosecutor_max,
        prosecutor_mean=prosecutor_mean,
        starter_plan=starter_plan(
            columns, rows, loaded.doubts, chosen.model_dump(exclude_none=True)
        ),
    )
    if place:
        with staged(place.parent, [place.name], force) as folder:
            write_text(folder / place.name, found.starter_plan)
    return Report(found)
