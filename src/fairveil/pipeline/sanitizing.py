"""What a plan's sanitizer may change, and the roles of the columns that a latent one adds."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from fairveil.fairness.sanitizers.base import Sanitizer
from fairveil.pipeline.names import header_for
from fairveil.pipeline.registry import method_class, names_of
from fairveil.plan import Plan


def sanitizer_class(plan: Plan) -> type[Sanitizer] | None:
    """An unknown method is none, as commands that do not run it must not refuse the plan."""
    if plan.fairness is None or plan.fairness.method not in names_of("fairness"):
        return None
    method = method_class("fairness", plan)
    return method if issubclass(method, Sanitizer) else None


def is_latent(plan: Plan) -> bool:
    method = sanitizer_class(plan)
    return method is not None and method.latent


def latent_among(names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(r"latent_\d+", name, re.IGNORECASE)]


def changeable(plan: Plan) -> list[str]:
    """The released columns that are neither the target nor protected."""
    fixed = (*plan.protected, plan.target and plan.target.column)
    return [name for name in plan.released if name not in fixed]


def in_scope(plan: Plan) -> list[str]:
    """The columns that the plan's sanitizer is given to change or replace."""
    if plan.fairness is None or sanitizer_class(plan) is None:
        return []
    names = changeable(plan)
    if (asked := plan.fairness.options.get("columns")) is not None:
        wanted = {header_for(name, names) for name in asked}
        return [name for name in names if name in wanted]
    return [name for name in names if not (is_latent(plan) and name in plan.columns.sensitive)]


def untrue_columns(plan: Plan) -> list[str]:
    """Those of them that a release no longer holds as they were."""
    idle = plan.fairness and plan.fairness.strength == 0 and not is_latent(plan)
    return [] if idle else in_scope(plan)


def with_latent_roles(plan: Plan, headers: Collection[str]) -> Plan:
    """The roles in a table with these headers, which the plan's method may have encoded.

    Latent columns carry whatever they encode, so they are quasi-identifiers if any column is.
    """
    if not is_latent(plan) or not (latent := latent_among(headers)):
        return plan
    gone = [name for name in in_scope(plan) if name not in headers]
    roles = {
        role: [name for name in getattr(plan.columns, role) if name not in (*gone, *latent)]
        for role in ("quasi", "sensitive", "keep")
    }
    roles["quasi" if plan.columns.quasi else "keep"] += latent
    return plan.changed(columns=roles)
