"""Refuses a plan that cannot be run, or whose release would leak around its guarantee."""

from __future__ import annotations

from inspect import signature

from fairveil.errors import InputError, suggest
from fairveil.fairness.base import Weigher
from fairveil.pipeline.registry import check_options, guarantee_of, method_class, options_of
from fairveil.pipeline.sanitizing import changeable, in_scope, is_latent, sanitizer_class
from fairveil.pipeline.synthesis import check_synthetic, is_synthetic
from fairveil.plan import Plan
from fairveil.table.cells import WEIGHT


def is_weighted(plan: Plan) -> bool:
    method = method_class("fairness", plan)
    return method is not None and issubclass(method, Weigher)


def check_plan(plan: Plan) -> None:
    if not plan.released:
        raise InputError("The plan releases no column. Name some under quasi, sensitive or keep.")
    if plan.model.model_fields_set and plan.target is None:
        raise InputError("[model] has nothing to predict. Add a [target] section, or remove it.")
    check_privacy(plan)
    if is_synthetic(plan):
        check_synthetic(plan)
    if plan.columns.person_codes and guarantee_of(plan) not in (None, "k-anonymity"):
        raise InputError(
            "Person codes would link rows around this method's guarantee. Remove them."
        )
    check_fairness(plan)


def check_privacy(plan: Plan) -> None:
    check_options("privacy", plan)
    columns, method = plan.columns, method_class("privacy", plan)
    if columns.quasi and plan.privacy is None:
        raise InputError(
            "The plan names quasi-identifiers and has no [privacy] section. Add one, such as "
            'method = "mondrian" with k = 10, or say method = "none" to release them as they are.'
        )
    if columns.hierarchies and not (method and "hierarchies" in signature(method).parameters):
        raise InputError(
            "[columns] hierarchies has no effect without a [privacy] method that uses them. "
            "Name one, or remove the hierarchies."
        )
    if "k" in options_of(method) and not columns.quasi:
        raise InputError("[privacy] has nothing to protect. Name columns under [columns] quasi.")
    check_diversity(plan)
    if guarantee_of(plan) == "anatomy":
        for name in {*plan.protected, plan.target and plan.target.column} & {*columns.sensitive}:
            raise InputError(
                f"Anatomy takes {name!r} away from its row, so it cannot be the target or "
                "protected too."
            )
        if sanitizer_class(plan) and is_latent(plan):
            raise InputError(
                "Anatomy publishes exact quasi-identifiers, so it takes no latent ones."
            )


def _asks_for_diversity(plan: Plan) -> bool:
    return bool(plan.privacy and {"l", "t"} & plan.privacy.options.keys())


def check_diversity(plan: Plan) -> None:
    if _asks_for_diversity(plan) and not plan.columns.sensitive:
        raise InputError("l and t protect sensitive columns. Name one under [columns] sensitive.")


def check_fairness(plan: Plan) -> None:
    check_options("fairness", plan)
    if plan.fairness is None or plan.fairness.method == "none":
        return
    for section in ("target", "protected"):
        if not getattr(plan, section):
            raise InputError(f"[fairness] {plan.fairness.method!r} needs a [{section}] section.")
    if sanitizer_class(plan):
        _check_scope(plan)
    if not is_weighted(plan):
        return
    for name in plan.protected:
        if name not in plan.released:
            raise InputError(
                f"The protected column {name!r} is withheld, and weights would give it away. "
                'Release it under [columns], or use [fairness] method = "resample".'
            )
    _check_weight_name(plan)


def check_early(plan: Plan) -> None:
    """What the plan alone shows, so that a slip does not wait for a large table to be read."""
    check_options("privacy", plan)
    check_options("fairness", plan)
    _check_weight_name(plan)


def _check_weight_name(plan: Plan) -> None:
    for name in plan.released if is_weighted(plan) else ():
        if name.casefold() == WEIGHT:
            raise InputError(
                f"The table has a column {name!r}, and the weights need that name. Rename it in "
                'the table, withhold it, or use [fairness] method = "resample".'
            )


def _check_scope(plan: Plan) -> None:
    assert plan.fairness is not None
    allowed, method = changeable(plan), plan.fairness.method
    for name in plan.fairness.options.get("columns", ()):
        if name not in allowed:
            fixed = name in plan.released or name in plan.protected
            why = "is the target or protected" if fixed else "the plan does not release"
            raise InputError(
                f"[fairness] columns names {name!r}, which {why}, so it cannot be sanitized. "
                + ("Remove it." if fixed else suggest(name, allowed))
            )
    if not (scope := in_scope(plan)):
        raise InputError(
            f"[fairness] {method!r} has no column to change. Release one that is neither the "
            "target nor protected, and name it in [fairness] columns."
        )
    if not is_latent(plan):
        return
    for name in scope:
        if name in plan.columns.hierarchies:
            raise InputError(
                f"{method!r} replaces {name!r}, so its hierarchy cannot apply. Remove the "
                "hierarchy, or leave the column out of [fairness] columns."
            )
        if _asks_for_diversity(plan) and name in plan.columns.sensitive:
            raise InputError(
                f"{method!r} would encode the sensitive column {name!r}, where l and t cannot "
                "protect it. Leave it out of [fairness] columns."
            )
