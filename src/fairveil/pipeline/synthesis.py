"""With `synthetic` the line starts by replacing the rows, and all that follows is free."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from fairveil.errors import InputError
from fairveil.pipeline.registry import build, guarantee_of
from fairveil.pipeline.source import Source, source_of
from fairveil.plan import Plan
from fairveil.progress import step
from fairveil.table.kinds import kind_of, loose


def is_synthetic(plan: Plan) -> bool:
    return guarantee_of(plan) == "differential privacy"


def check_synthetic(plan: Plan) -> None:
    if plan.limits:
        raise InputError(
            "A limit decides from the original rows whether to publish, and ε does not cover that. "
            "Remove [limits] from a synthetic plan."
        )
    if plan.fairness and plan.fairness.method == "mitiband":
        raise InputError('Mitiband searches on the original rows, outside ε. Use "reweigh".')


def synthesize(source: Source, seed: int) -> tuple[Source, Any]:
    """The synthetic rows as a source with no people to protect, and the fitted method."""
    plan, method = source.plan, build("privacy", source, seed)
    wanted = [*plan.released, *plan.protected, plan.columns.person]
    with step("Synthesizing"):
        table = method.fit_transform(source.table[[n for n in source.table if n in wanted]])
    for name in source.pools.keys() & set(table.columns):
        if kind_of(table[name]) != "number":
            raise InputError(f"[safe_harbor] makes {name!r} a number. Give it a domain of numbers.")
        # A domain may reach past the value that stands for the oldest people.
        pool = source.pools[name]
        table[name] = table[name].clip(*sorted((pool.value, pool.far)))
    keys = plan.to_dict()
    target = plan.target and plan.target.column
    keys["columns"] = {"keep": [name for name in plan.released if name != target]}
    keys["privacy"] = {"method": "none"}
    if plan.target and plan.target.favorable:
        # Even the table's way of spelling a value is a fact about its rows.
        favorable, listed = set(map(loose, plan.target.favorable)), keys["domains"][target]
        public = [v for v in listed if loose(v) in favorable] if isinstance(listed, list) else []
        keys["target"]["favorable"] = public or sorted(favorable)
    return source_of(table, replace(source, plan=Plan.from_dict(keys), population=None)), method
