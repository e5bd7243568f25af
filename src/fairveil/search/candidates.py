"""The plans that `tune` may try. None is weaker than the user's, or releases other columns."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from fairveil.errors import InputError
from fairveil.pipeline.checks import check_plan
from fairveil.pipeline.registry import check_options, method_class, names_of, options_of
from fairveil.pipeline.sanitizing import is_latent, sanitizer_class
from fairveil.plan import Plan

Section = dict[str, Any]

NO_METHOD: Section = {"method": "none"}
_K_FACTORS = (1, 2, 5, 10)
_STRENGTHS = (1.0, 0.6, 0.8, 0.3)


def candidates(plan: Plan, methods: Sequence[str] | None) -> list[tuple[Section, Section]]:
    """The likeliest first, so that a small budget still tries every method once."""
    check_options("fairness", plan)
    ranked = []
    for (far, privacy), (further, fairness) in itertools.product(
        _privacy_sections(plan), _fairness_sections(plan, methods)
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
        if is_latent(tried) == is_latent(plan):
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


def _privacy_sections(plan: Plan) -> list[tuple[int, Section]]:
    own: Section = plan.to_dict().get("privacy", NO_METHOD)
    if "k" not in own:
        return [(0, own)]
    criteria = {name: own[name] for name in ("k", "l", "c", "t") if name in own}
    guarantee = method_class("privacy", plan).guarantee
    others = []
    for name in names_of("privacy"):
        method = method_class("privacy", plan.changed(privacy={"method": name}))
        # Cells that are not true of their people are for the user to choose.
        if name != own["method"] and method.guarantee == guarantee and method.truthful:
            others.append({"method": name} | criteria)
    return [
        (step + (section is not own), section | {"k": own["k"] * factor})
        for section in (own, *others)
        for step, factor in enumerate(_K_FACTORS)
    ]


def _fairness_sections(plan: Plan, methods: Sequence[str] | None) -> list[tuple[int, Section]]:
    own: Section = plan.to_dict().get("fairness", NO_METHOD)
    found = [(0, NO_METHOD)]
    for name in names_of("fairness") if methods is None else methods:
        if name == "none":
            continue
        section = own if name == own["method"] else {"method": name}
        named = plan.changed(fairness=section)
        method = method_class("fairness", named)
        if method.slow and methods is None and section is not own:
            continue
        # The plan says which columns may be made untrue, whichever sanitizer does it.
        if "columns" in own and sanitizer_class(named):
            section = section | {"columns": own["columns"]}
        if "weights" in options_of(method) or "strength" not in options_of(method):
            found.append((0, section))
        else:
            strengths = dict.fromkeys([section.get("strength", 1.0), *_STRENGTHS])
            found += [(step, section | {"strength": s}) for step, s in enumerate(strengths)]
    return found
