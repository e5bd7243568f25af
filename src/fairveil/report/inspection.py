"""The headline and the terminal summary of `inspect`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fairveil.formats import count, counted, listed, percent
from fairveil.privacy.roles.records import ColumnGuess, Inspection, RelatedGuess, TableEntry
from fairveil.report.headline import Banner
from fairveil.report.repeats import said_once
from fairveil.report.terminal import Line, Summary, entry, table

_MOST_NAMES = 8
_FEW = 3
_NAME_ONE = (
    "Name the table with one row a person, with --table-name. The starter plan then covers the "
    "tables that point at it too."
)


def of_inspection(record: Inspection) -> Banner:
    if not record.columns:
        return Banner("caution", f"The database has {_contents(record.tables)}", [_NAME_ONE], [])
    findings = [*_on_quasi(record), *_on_plausible(record)]
    title = f"{percent(record.unique_share)} of rows are unique"
    if not record.quasi:
        title = "No quasi-identifier was recognized"
    elif record.plausible and percent(record.plausible.unique_share) != percent(
        record.unique_share
    ):
        title += f", or {percent(record.plausible.unique_share)} with the unclear columns"
    return Banner("caution", title, findings, list(_cautions(record)))


def _on_quasi(record: Inspection) -> Iterator[str]:
    if not record.quasi:
        yield "No column looks like a quasi-identifier, so risk was not measured on any."
        return
    yield (
        f"Unique on {listed(record.quasi, _MOST_NAMES)}: {count(record.unique_rows)} of "
        f"{counted(record.rows, 'row')} ({percent(record.unique_share)})."
    )
    yield (
        f"The chance of being picked out is {percent(record.prosecutor_max)} at most, and "
        f"{percent(record.prosecutor_mean)} on average."
    )


def _on_plausible(record: Inspection) -> Iterator[str]:
    if wider := record.plausible:
        yield (
            f"If an outsider could also know {listed(wider.added, _MOST_NAMES)}, whose meaning is "
            f"unclear: {counted(wider.unique_rows, 'unique row')} ({percent(wider.unique_share)}), "
            f"and a chance of {percent(wider.prosecutor_mean)} on average."
        )


def _cautions(record: Inspection) -> Iterator[str]:
    known, unclear = len(record.quasi), len(record.plausible.added) if record.plausible else 0
    if known and unclear and (known < _FEW or known < unclear):
        yield (
            f"The risk rests on only {counted(known, 'recognized column')}, beside "
            f"{count(unclear)} of unclear meaning. It may be far higher: check their roles."
        )
    if record.person:
        yield (
            f"People seem to have several rows, by {record.person}, so a row counts as unique if "
            "no other person's matches it. Someone's rows together can give away more."
        )
    if record.related:
        yield "The risk is that of the main table alone. A person's events can give away more."


def _contents(tables: Sequence[TableEntry]) -> str:
    views = sum(one.view for one in tables)
    return counted(len(tables) - views, "table") + f" and {counted(views, 'view')}" * bool(views)


def foreign_keys(table: TableEntry) -> str:
    return "; ".join(
        f"{', '.join(key.columns)} → {key.table} ({', '.join(key.referred)})"
        for key in table.foreign_keys
    )


def about(table: RelatedGuess) -> str:
    return (
        f"{counted(table.rows, 'row')}, joined by {table.person}, "
        f"up to {count(table.most_rows)} a person"
    )


def not_followed(record: Inspection) -> list[str]:
    return [f"{name} is not followed: {why}." for name, why in record.not_followed.items()]


def related_doubts(table: RelatedGuess) -> list[str]:
    return said_once(table.doubts)


def open_doubts(record: Inspection) -> list[str]:
    return said_once({c: doubt for c, doubt in record.doubts.items() if c not in record.settled})


def settled(record: Inspection) -> list[str]:
    return said_once(record.settled)


def remarks(column: ColumnGuess) -> list[str]:
    flags = {
        "protected": column.protected,
        "person": column.person,
        "household": column.household,
        "survey weight": column.survey_weight,
    }
    return [remark for remark, holds in flags.items() if holds]


def _roles(columns: Sequence[ColumnGuess]) -> Iterator[Line]:
    rows = [
        (c.name, c.type, count(c.missing), ", ".join([c.role, *remarks(c)]), c.reason)
        for c in columns
    ]
    yield from table([("Column", "Type", "Missing", "Likely role", "Why"), *rows])
    yield Line()


def _related(record: Inspection) -> Iterator[Line]:
    for one in record.related:
        yield Line(f"{one.table_name}: {about(one)}", lead_style="bold")
        yield from _roles(one.columns)


def _listing(record: Inspection) -> Summary:
    rows = [
        (one.name + " (view)" * one.view, count(one.columns), foreign_keys(one))
        for one in record.tables
    ]
    return Summary(
        Line(_contents(record.tables), lead_style="bold"),
        Line(),
        *table([("Table", "Columns", "Foreign keys"), *rows]),
        Line(),
        *entry("Next", [_NAME_ONE]),
    )


def summary(record: Inspection) -> Summary:
    if not record.columns:
        return _listing(record)
    said, columns = of_inspection(record), record.columns
    doubts = [f"In {t.table_name}: {doubt}" for t in record.related for doubt in related_doubts(t)]
    return Summary(
        Line(
            f"{counted(record.rows, 'row')}, {counted(len(columns), 'column')}", lead_style="bold"
        ),
        *entry("Read", record.reading),
        Line(),
        *_roles(columns),
        *_related(record),
        *entry("Left out", not_followed(record)),
        *entry("Settled", settled(record)),
        *entry("Doubt", [*open_doubts(record), *doubts], "bold yellow"),
        *entry("Risk", said.findings),
        *entry("Caution", said.cautions, "bold yellow"),
    )
