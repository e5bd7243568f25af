"""The plans that `tune` may try. None is weaker than the user's, or releases other columns."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from fairveil.errors import InputError
from fairveil.evaluation.evaluate import compares_decisions
from fairveil.evaluation.limits import model_limits
from fairveil.pipeline.checks import check_plan
from fairveil.pipeline.options import check_options, loss_options
from fairveil.pipeline.registry import DEFAULT_PRIVACY, NONE, method_class, methods_of, names_of
from fairveil.plan import Plan

Section = dict[str, Any]

NO_METHOD: Section = {"method": NONE}
_K_FACTORS = (1, 2, 5, 10)
# With no mitigations to try, the budget goes to the steps between.
_FINER_FACTORS = (3, 1.5, 7, 4, 2.5, 1.25, 6, 8.5)
_STRENGTHS = (1.0, 0.6, 0.8, 0.3)


def candidates(plan: Plan, methods: Sequence[str] | None) -> list[tuple[Section, Section]]:
    """The likeliest first, so that a small budget still tries every method once."""
    check_options("fairness", plan)
    ranked, mitigations = [], _fairness_sections(plan, methods)
    finer = len(mitigations) == 1 and not compares_decisions(plan)
    for (far, privacy), (further, fairness) in itertools.product(
        _privacy_sections(plan, finer), mitigations
    ):
        tried = plan.changed(privacy=privacy, fairness=fairness)
        asked = fairness is not NO_METHOD and fairness["method"] in (methods or ()) and not far
        try:
            check_plan(tried)
        except InputError:
            # Such as weights where the protected column is withheld.
            if asked:
                raise
            continue
        if len({methods_of(one).fairness.cells == "latent" for one in (tried, plan)}) == 1:
            ranked.append((far + further, privacy, fairness))
        elif asked:
            raise InputError(
                f"{fairness['method']!r} would release other columns than the plan does, and tune "
                "never changes those. Name it under [fairness] in the plan instead."
            )
    if not ranked:
        check_plan(plan)
        raise InputError("No method named releases the plan's columns. Name the plan's own too.")
    return [(privacy, fairness) for _, privacy, fairness in sorted(ranked, key=lambda one: one[0])]


def _privacy_sections(plan: Plan, finer: bool) -> list[tuple[int, Section]]:
    own: Section = plan.to_dict().get("privacy", NO_METHOD)
    if "k" not in own:
        return [(0, own)]
    criteria = {name: own[name] for name in ("k", "l", "c", "t") if name in own}
    others = []
    for name in names_of("privacy"):
        about = methods_of(plan.changed(privacy={"method": name})).privacy
        # Cells that are not true of their people are for the user to choose.
        same = about.guarantee == methods_of(plan).privacy.guarantee == "k-anonymity"
        if name != own["method"] and same and about.cells in ("exact", "range"):
            others.append({"method": name} | criteria | loss_options(plan, name))
    if methods_of(plan).privacy.common_values:
        # Never the other way round: a plan with a guarantee is offered none without.
        others.append({"method": DEFAULT_PRIVACY, "k": own["k"]})
    factors = (*_K_FACTORS, *_FINER_FACTORS * finer)
    return [
        (step + (section is not own), section | {"k": k})
        for section in (own, *others)
        for step, k in enumerate(dict.fromkeys(math.ceil(own["k"] * by) for by in factors))
    ]


def _fairness_sections(plan: Plan, methods: Sequence[str] | None) -> list[tuple[int, Section]]:
    own: Section = plan.to_dict().get("fairness", NO_METHOD)
    if methods is None and not (compares_decisions(plan) or model_limits(plan)):
        # Nothing would measure what a mitigation is for, so dropping it would always look best.
        return [(0, own)]
    found = [(0, NO_METHOD)]
    for name in names_of("fairness") if methods is None else methods:
        if name == NONE:
            continue
        section = own if name == own["method"] else {"method": name}
        about = method_class("fairness", plan.changed(fairness=section)).description
        if about.slow and methods is None and section is not own:
            continue
        # The plan says which columns may be made untrue, whichever sanitizer does it.
        if "columns" in own and about.stage == "sanitize":
            section = section | {"columns": own["columns"]}
        if "weight_column" in own and about.stage == "weigh":
            section = section | {"weight_column": own["weight_column"]}
        if about.searches:
            found.append((0, section))
        else:
            strengths = dict.fromkeys([section.get("strength", 1.0), *_STRENGTHS])
            found += [(step, section | {"strength": s}) for step, s in enumerate(strengths)]
    return found
