"""Matches the column names in a plan to those of a table."""

from __future__ import annotations

import itertools
from collections.abc import Collection
from typing import Any

from fairveil.errors import InputError, mistakes_in, refuse, suggest
from fairveil.plan import Plan
from fairveil.plan.mistakes import Key
from fairveil.plan.sections import CLAUSES, ROLES, SINGLE_ROLES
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
    named += [list(plan.treatments), anchors_of(plan)]
    return [*plan.released, *plan.protected, *columns.design, *itertools.chain(*named, *clauses)]


def anchors_of(plan: Plan) -> list[str]:
    """The dates that `days_since` counts from. They are read even where they are withheld."""
    return [rule.days_since for rule in plan.treated.values() if rule.days_since]


def leveled(plan: Plan) -> list[str]:
    """The columns whose hierarchy a treatment uses, whatever their role or the method."""
    return [name for name, rule in plan.treatments.items() if rule.level]


def bind(
    plan: Plan, headers: Collection[str], needed: Collection[str], table: str = "the table"
) -> Plan:
    """The plan with the table's spelling of each name. Those in `needed` must be there."""
    keys, mistakes, _ = respell(plan, headers, needed, table)
    refuse(mistakes)
    return Plan.from_dict(keys)


def respell(
    plan: Plan, headers: Collection[str], needed: Collection[str], table: str = "the table"
) -> tuple[dict[str, Any], list[str], set[Key]]:
    """The keys of the bound plan, the mistakes in its names, and the keys that those are under."""
    mistakes, faulty, lacking = list[str](), set[Key](), set[str]()

    def spelled(name: str, *key: str, where: str = "", need: bool = True) -> str:
        try:
            if need and name in needed:
                return require(name, headers, where or f"[{key[0]}] {key[1]}", table)
            return header_for(name, headers) or name
        except InputError as error:
            # A name is one mistake, however many keys repeat it.
            mistakes.extend(mistakes_in(error) if name not in lacking else ())
            lacking.add(name)
            faulty.add(key)
            return name

    keys = plan.to_dict()
    columns = keys["columns"]
    for role in [role for role in (*ROLES, "categorical") if role in columns]:
        columns[role] = [spelled(name, "columns", role) for name in columns[role]]
    for role in [role for role in SINGLE_ROLES if role in columns]:
        if columns[role] or role != "person":
            columns[role] = spelled(columns[role], "columns", role)
    for clause in [clause for clause in CLAUSES if clause in keys.get("safe_harbor", {})]:
        names = keys["safe_harbor"][clause]
        keys["safe_harbor"][clause] = [spelled(name, "safe_harbor", clause) for name in names]
    if plan.target:
        keys["target"]["column"] = spelled(plan.target.column, "target", where="[target]")
    if plan.sharing and plan.sharing.named:
        keys["sharing"]["outsider_knows"] = [
            spelled(name, "sharing", "outsider_knows", need=False) for name in plan.sharing.named
        ]
    for analysis in keys.get("analyses", {}).values():
        for key in analysis.keys() & {"on", "table"}:
            analysis[key] = [spelled(name, "analyses", key, need=False) for name in analysis[key]]
        if "outcome" in analysis:
            analysis["outcome"] = spelled(analysis["outcome"], "analyses", "outcome", need=False)
    if isinstance(relations := keys.get("privacy", {}).get("relations"), list | tuple):
        keys["privacy"]["relations"] = [
            [
                spelled(n, "privacy", "relations", need=False) if isinstance(n, str) else n
                for n in one
            ]
            if isinstance(one, list | tuple)
            else one
            for one in relations
        ]
    if isinstance(weights := keys.get("privacy", {}).get("importance"), dict):
        names = [spelled(str(name), "privacy", "importance", need=False) for name in weights]
        keys["privacy"]["importance"] = dict(zip(names, weights.values(), strict=True))
    for key, rules in keys.get("rules", {}).items():
        for at, rule in enumerate(rules):
            names = [spelled(name, "rules", key, need=False) for name in rule]
            rules[at] = dict(zip(names, rule.values(), strict=True)) if key == "never" else names
    if isinstance(asked := keys.get("fairness", {}).get("columns"), str | list | tuple):
        keys["fairness"]["columns"] = [
            spelled(name, "fairness", "columns", need=False) if isinstance(name, str) else name
            for name in ([asked] if isinstance(asked, str) else asked)
        ]
    for name, rule in keys.get("treatments", {}).items():
        if anchor := rule.get("days_since"):
            rule["days_since"] = spelled(anchor, "treatments", f"{name}.days_since")
    by_column = [(keys, key) for key in ("protected", "domains", "treatments")]
    for section, key in ((columns, "hierarchies"), *by_column):
        if key in section:
            bound = {}
            for name, item in section[key].items():
                if (header := spelled(name, key, where=f"[{key}]")) in bound:
                    mistakes.append(f"[{key}] names the column {header!r} twice. Keep one.")
                bound[header] = item
            section[key] = bound
    if keys.get("treatments", {}).get(columns.get("person")) == {"pseudonym": True}:
        # That is what person codes are, and they have their own checks and caution.
        del keys["treatments"][columns["person"]]
        columns["person_codes"] = True
    return keys, mistakes, faulty
