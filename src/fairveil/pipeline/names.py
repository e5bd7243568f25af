"""Matches the column names in a plan to those of a table."""

from __future__ import annotations

import itertools
from collections.abc import Collection

from fairveil.errors import InputError, suggest
from fairveil.plan import Plan
from fairveil.plan.sections import CLAUSES, ROLES
from fairveil.table.reading.raw import headers_for


def header_for(name: str, headers: Collection[str]) -> str | None:
    """The same header, or the only one that differs in case and outer spaces alone."""
    alike = headers_for(name, headers)
    if len(alike) > 1:
        raise InputError(f"{name!r} could be {' or '.join(map(repr, alike))}. Spell it exactly.")
    return alike[0] if alike else None


def require(name: str, headers: Collection[str], where: str, table: str = "the table") -> str:
    header = header_for(name, headers)
    if header is None:
        raise InputError(f"{where} names {name!r}, which {table} lacks. {suggest(name, headers)}")
    return header


def named_by(plan: Plan) -> list[str]:
    columns = plan.columns
    clauses = [getattr(plan.safe_harbor, clause, []) for clause in CLAUSES]
    named = [columns.identifiers, columns.categorical, [columns.person] if columns.person else []]
    return [*plan.released, *plan.protected, *itertools.chain(*named, *clauses)]


def bind(
    plan: Plan, headers: Collection[str], needed: Collection[str], table: str = "the table"
) -> Plan:
    """The plan with the table's spelling of each name. Those in `needed` must be there."""

    def spelled(name: str, where: str) -> str:
        if name in needed:
            return require(name, headers, where, table)
        return header_for(name, headers) or name

    keys = plan.to_dict()
    columns = keys["columns"]
    for role in {*ROLES, "categorical"} & columns.keys():
        columns[role] = [spelled(name, f"[columns] {role}") for name in columns[role]]
    if plan.columns.person:
        columns["person"] = spelled(plan.columns.person, "[columns] person")
    for clause in keys.get("safe_harbor", {}).keys() & set(CLAUSES):
        names = keys["safe_harbor"][clause]
        keys["safe_harbor"][clause] = [spelled(name, f"[safe_harbor] {clause}") for name in names]
    if plan.target:
        keys["target"]["column"] = spelled(plan.target.column, "[target]")
    if isinstance(asked := keys.get("fairness", {}).get("columns"), str | list | tuple):
        keys["fairness"]["columns"] = [
            header_for(name, headers) or name if isinstance(name, str) else name
            for name in ([asked] if isinstance(asked, str) else asked)
        ]
    for section, key in ((columns, "hierarchies"), (keys, "protected"), (keys, "domains")):
        if key in section:
            bound = {}
            for name, item in section[key].items():
                if (header := spelled(name, f"[{key}]")) in bound:
                    raise InputError(f"[{key}] names the column {header!r} twice. Keep one.")
                bound[header] = item
            section[key] = bound
    return Plan.from_dict(keys)
