"""`datapackage.json`: the release, described for programs as a Frictionless data package."""

from __future__ import annotations

from typing import Any

from fairveil.report.report import FORMAT, plain
from fairveil.report.terms import UNTRUE
from fairveil.report.verdict import method_of
from fairveil.results import PublicColumn, PublicRecord
from fairveil.table.reading.formulas import guarded
from fairveil.table.reading.text import strings


def datapackage(public: PublicRecord) -> dict[str, Any]:
    parquet = public.file.endswith(".parquet")
    layout: dict[str, Any] = {"format": "parquet", "mediatype": "application/vnd.apache.parquet"}
    if not parquet:
        layout = {
            "format": "csv",
            "mediatype": "text/csv",
            "encoding": "utf-8",
            "dialect": {"csv": {"delimiter": ","}},
        }
    resource = {
        "name": "data",
        "type": "table",
        "path": public.file,
        **layout,
        "hash": f"sha256:{public.sha256}",
        "schema": {
            "fields": [_field(column, parquet, public) for column in public.columns],
            "missingValues": [""],
        },
    }
    guarantee = {
        "format": FORMAT,
        "version": public.version,
        "rows": public.rows,
        "quasi": [column.name for column in public.columns if column.role == "quasi"],
        "sensitive": [column.name for column in public.columns if column.role == "sensitive"],
        "not_true_of_individuals": [c.name for c in public.columns if c.treatment in UNTRUE],
        "privacy": public.privacy,
        # Searched weights can name a group that no released row has. The column holds the rest.
        "fairness": {key: value for key, value in public.fairness.items() if key != "weights"},
        "target": public.target,
        "protected": public.protected,
    }
    return plain({"name": "release", "resources": [resource], "fairveil": guarantee})


def _field(column: PublicColumn, parquet: bool, public: PublicRecord) -> dict[str, Any]:
    exact = column.role != "quasi" or method_of(public.privacy) == "none"
    typed = {"type": "string"}
    if exact and column.type == "number":
        typed = {"type": "number"}
    elif exact and column.type == "date":
        # A date may carry a time of day, which the default format refuses.
        typed = {"type": "datetime"} if parquet else {"type": "date", "format": "any"}
    ours = {
        "name": column.name,
        "type": column.type,
        "role": column.role,
        "treatment": column.treatment,
        "labels": column.labels,
    }
    # Frictionless matches the header as written, where a name like a formula has its guard.
    header = column.name if parquet else guarded(strings([column.name]))[0].as_py()
    return {"name": header, **typed, "fairveil": ours}
