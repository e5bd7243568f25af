"""Reads and verifies the related tables that lie beside a released file."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.jobs.inputs.released_file import for_other_file, read_release
from fairveil.pipeline.names import bind, require
from fairveil.pipeline.related.plans import about_table, plan_of
from fairveil.plan import Plan
from fairveil.privacy.events.verifier import Joined, verify_events
from fairveil.privacy.records import Verification
from fairveil.privacy.verifier import verify_table
from fairveil.table.reading import TableLike, path_of


def _read_related(file: TableLike, plan: Plan) -> dict[str, tuple[pd.DataFrame, Plan]]:
    """The tables that lie beside a release's main one, each with the plan that it has alone."""
    path, found = path_of(file), {}
    for name in plan.tables:
        if path is None or not (beside := path.with_stem(name)).expanduser().exists():
            raise InputError(
                f"The plan has [tables.{name}], so a file of that name must lie beside the main "
                "one, in the same format."
            )
        with about_table(name):
            own = plan_of(plan, name)
            table = read_release(beside, for_other_file(own))
            needed = [str(own.columns.person), *own.columns.quasi, *own.columns.sensitive]
            found[name] = table, bind(own, list(table.columns), needed, "the file")
    return found


def verify_related(
    found: Verification, table: pd.DataFrame, file: TableLike, plan: Plan
) -> Verification:
    """`found` is of the main `table`, which was read from `file`."""
    require(str(plan.columns.person), list(table), "[columns] person", "the file")
    joined = {}
    for name, (events, own) in _read_related(file, plan).items():
        with about_table(name):
            joined[name] = Joined(events, own, verify_table(events, own))
    text = "Whether the related tables’ cells are true is not checked here; `release` does that."
    found = replace(found, notes=[*found.notes, Note("events_unchecked", text)])
    return verify_events(found, table, plan, joined)
