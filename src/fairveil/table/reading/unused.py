"""Finds the `[input]` settings that a table's format has no use for."""

from __future__ import annotations

from fairveil.findings import Note
from fairveil.plan.input import Input

# TYPED is Parquet or a DataFrame. LABELLED is SPSS or Stata, whose labels are in the file.
TEXT, WORKBOOK, LABELLED, SAS, TYPED = "text", "workbook", "labelled", "sas", "typed"
DATABASE = "database"

_LAID_OUT = (TEXT, WORKBOOK), "only delimited text and workbooks have lines around their rows"
# Text can be found in any format, so a setting for what its cells leave open always applies.
_ANY = (TEXT, WORKBOOK, LABELLED, SAS, TYPED, DATABASE), ""

# The formats that use each key. Every key has a line, and a test fails if one lacks it.
USED_BY: dict[str, tuple[tuple[str, ...], str]] = {
    "encoding": ((TEXT, LABELLED, SAS), "this table's text is Unicode already"),
    "separator": ((TEXT,), "only delimited text has a separator"),
    "sheet": ((WORKBOOK,), "only a workbook has sheets"),
    "table_name": ((DATABASE,), "only a database has tables to name"),
    "query": ((DATABASE,), "only a database runs a query"),
    "skip_lines": _LAID_OUT,
    "skip_footer": _LAID_OUT,
    "header": _LAID_OUT,
    "units_row": _LAID_OUT,
    "labels": ((LABELLED, SAS), "only SPSS, Stata and SAS files have value labels"),
    "catalog": ((SAS,), "only a SAS file has a catalog"),
    "decimal": _ANY,
    "day_first": _ANY,
    "latest_year": _ANY,
    "dates": _ANY,
    "mixed": _ANY,
    "case": _ANY,
}


def unused_settings(settings: Input, format: str) -> list[Note]:
    """A note for each setting that is given, and that the reader of this format does not use."""
    notes = []
    for key in settings.model_dump(exclude_none=True):
        formats, why = USED_BY.get(key, _ANY)
        if key == "catalog" and format in formats and settings.labels is False:
            formats, why = (), "labels = false leaves the value labels out"
        if format not in formats:
            notes.append(Note("ignored_key", f"[input] {key} has no effect: {why}."))
    return notes
