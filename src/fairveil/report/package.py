"""`datapackage.json`: the release, described for programs as a Frictionless data package."""

from __future__ import annotations

from typing import Any

from fairveil.report.report import plain
from fairveil.report.terms import UNTRUE
from fairveil.report.treatments import pram_chances
from fairveil.report.wording import harbor_clauses, having, perturbed, sensitive, separated
from fairveil.results import PublicColumn, PublicRecord
from fairveil.table.package import PACKAGE_FORMAT
from fairveil.table.reading.formulas import guarded
from fairveil.table.reading.text import strings

# A method's own options may hold what the rows do not: searched weights can name a lost group.
_SHARED = ("method", "strength", "threshold")


def datapackage(public: PublicRecord) -> dict[str, Any]:
    apart = separated(public)
    together = [column for column in public.columns if column not in apart]
    resources = [_resource("data", public.file, public.sha256, together, public)]
    if public.sensitive_file:
        second = [*(column for column in public.columns if column.role == "class"), *apart]
        resources.append(
            _resource("sensitive", public.sensitive_file, public.sensitive_sha256, second, public)
        )
    if public.tables:
        resources[0]["schema"]["primaryKey"] = key = _person_field(resources[0])
    for name, table in public.tables.items():
        resources.append(
            one := _resource(name.lower(), table.file, table.sha256, table.columns, table)
        )
        reference = {"resource": resources[0]["name"], "fields": key}
        one["schema"]["foreignKeys"] = [{"fields": _person_field(one), "reference": reference}]
    guarantee: dict[str, Any] = {
        "format": PACKAGE_FORMAT,
        "version": public.version,
        "rows": public.rows,
        "counted": public.counted,
        "quasi": [column.name for column in public.columns if column.role == "quasi"],
        "sensitive": sensitive(public),
        "not_true_of_individuals": [
            c.name for c in public.columns if c.treatment in UNTRUE or c.name in perturbed(public)
        ],
        "privacy": public.privacy,
        "fairness": {key: value for key, value in public.fairness.items() if key in _SHARED},
        "target": public.target,
        "protected": public.protected,
    }
    if public.methods.fairness.stage == "relabel":
        guarantee["fairness"]["threshold"] = public.threshold
    if public.tables:
        guarantee["events_known"] = public.events_known
        guarantee["tables"] = {
            name: {
                "rows": one.rows,
                "quasi": having(one, "quasi"),
                "rows_per_person": one.rows_per_person,
            }
            for name, one in public.tables.items()
        }
    if public.earlier:
        guarantee["follows"] = {"releases": public.earlier} | (public.budget_so_far or {})
    return plain({"name": "release", "resources": resources, "fairveil": guarantee})


def _person_field(resource: dict[str, Any]) -> list[str]:
    fields = resource["schema"]["fields"]
    return [field["name"] for field in fields if field["fairveil"]["role"] == "person"]


def _resource(
    name: str, file: str, digest: str | None, columns: list[PublicColumn], public: PublicRecord
) -> dict[str, Any]:
    parquet = file.endswith(".parquet")
    layout: dict[str, Any] = {"format": "parquet", "mediatype": "application/vnd.apache.parquet"}
    if not parquet:
        layout = {
            "format": "csv",
            "mediatype": "text/csv",
            "encoding": "utf-8",
            "dialect": {"csv": {"delimiter": ","}},
        }
    return {
        "name": name,
        "type": "table",
        "path": file,
        **layout,
        "hash": f"sha256:{digest}",
        "schema": {
            "fields": [_field(column, parquet, public) for column in columns],
            "missingValues": [""],
        },
    }


def _field(column: PublicColumn, parquet: bool, public: PublicRecord) -> dict[str, Any]:
    ranged = column.role == "quasi" and public.methods.privacy.cells == "range"
    exact = not (ranged or harbor_clauses(public.safe_harbor, [column.name]))
    typed = {"type": "string"}
    if exact and column.type == "number":
        typed = {"type": "number"}
    elif exact and column.type == "date":
        # A date may carry a time of day, which the default format refuses.
        typed = {"type": "datetime"} if parquet else {"type": "date", "format": "any"}
    ours: dict[str, Any] = {
        "name": column.name,
        "type": column.type,
        "role": column.role,
        "treatment": column.treatment,
        "labels": column.labels,
    }
    if found := public.treatments.get(column.name):
        treated = ours["treated"] = found.keys | ({"covers": found.covers} if found.covers else {})
        if "pram" in treated:
            stays, moves = pram_chances(found)
            matrix = {"size": found.value_count, "diagonal": stays, "elsewhere": moves}
            treated["matrix"] = matrix | ({"values": found.values} if found.values else {})
    # Frictionless matches the header as written, where a name like a formula has its guard.
    header = column.name if parquet else guarded(strings([column.name]))[0].as_py()
    return {"name": header, **typed, "fairveil": ours}
