"""Refuses the plans that need the whole table on one machine."""

from __future__ import annotations

from fairveil.errors import InputError
from fairveil.pipeline.registry import NONE, methods_of
from fairveil.plan import Plan


def check_divisible(plan: Plan, *, releasing: bool) -> None:
    """To verify, the methods need not run in regions: it is enough that their cells can be read."""
    privacy, fairness = methods_of(plan)
    named = [section.method if section else NONE for section in (plan.privacy, plan.fairness)]
    whole_table_only = {
        f"[privacy] method {named[0]!r}": privacy.cells == "separate"
        or (releasing and not privacy.regional),
        f"[fairness] method {named[1]!r}": fairness.cells == "latent"
        or (releasing and fairness.stage and not fairness.regional),
        '[input] case = "merge"': plan.input.case == "merge",
        "[target] kind": releasing and plan.target and plan.target.kind,
        "[tables]": plan.tables,
        "[columns] household": plan.columns.household,
        "[risk] population_size": plan.risk.population_size,
        "[risk] population": plan.risk.population,
        "A plan with no quasi-identifier": not plan.columns.quasi,
    }
    # These look at other rows.
    whole_table_only |= {
        f"[treatments] {name}.{key}": releasing
        for name, rule in plan.treated.items()
        for key in rule.among("rare", "swap")
    }
    for name, present in whole_table_only.items():
        if present:
            raise InputError(f"{name} cannot run on a cluster. Leave out --scheduler.")
