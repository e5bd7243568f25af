"""Refuses a plan that cannot be run, or whose release would leak around its guarantee."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import reduce
from typing import Any

from fairveil.description import Description
from fairveil.errors import refuse, suggest
from fairveil.pipeline.names import leveled
from fairveil.pipeline.options import asks_for_diversity, guarded_by, option_mistakes, parameters_of
from fairveil.pipeline.registry import OPTIONS_FOR, Side, method_class, methods_of
from fairveil.pipeline.related.plans import table_mistakes
from fairveil.pipeline.rules import rounding_mistakes, rule_mistakes, rules_in_force
from fairveil.pipeline.sanitizing import in_scope, nameable
from fairveil.pipeline.survey import fairness_refusals, privacy_refusals
from fairveil.pipeline.treatment_checks import budget_mistakes, role_mistakes
from fairveil.plan import Plan
from fairveil.plan.base import folded
from fairveil.plan.mistakes import Key, Lack, own_mistakes, touches
from fairveil.privacy.base import importance_mistakes
from fairveil.privacy.synthetic.relations import relation_mistakes
from fairveil.table.cells import CLASS, WEIGHT
from fairveil.table.kinds import loose
from fairveil.table.weights import planned_weights

SIDES: tuple[Side, ...] = ("privacy", "fairness")

_Rule = Callable[[Plan], Iterator[str]]
# At these stages a method sees outcomes as labels, of which none need be the favorable one.
_FOR_ANY_TARGET = ("resample", "sanitize", "weigh")
_RELEASED = ("columns.quasi", "columns.sensitive", "columns.keep")


def check_plan(plan: Plan) -> None:
    refuse(plan_mistakes(plan))


def check_early(plan: Plan) -> None:
    """What the plan alone shows, so that a slip does not wait for a large table to be read."""
    refuse(plan_mistakes(plan, bound=False))


def check_privacy(plan: Plan) -> None:
    refuse(plan_mistakes(plan, ["privacy"]))


def check_fairness(plan: Plan) -> None:
    refuse(plan_mistakes(plan, ["fairness"]))


def check_diversity(plan: Plan) -> None:
    refuse(_diversity(plan))


def plan_mistakes(
    plan: Plan, sides: Sequence[Side] = SIDES, *, bound: bool = True, faulty: Collection[Key] = ()
) -> list[str]:
    """Those of the methods on these `sides`, less any that follow from another or a `faulty` key.

    Names can be compared only in a plan that is `bound`: one that spells them as its table does.
    """
    mistakes, faulty = list[str](), set(faulty)
    for side in sides:
        found, keys = option_mistakes(side, plan)
        mistakes += own_mistakes(found, faulty)
        faulty |= keys
        # The other checks read the section, so they are given only what is sound in it.
        if (side,) in keys:
            plan = plan.model_copy(update={side: None})
        elif keys:
            section = getattr(plan, side)
            sound = {n: v for n, v in section.options.items() if (side, n) not in keys}
            plan = plan.model_copy(update={side: type(section)(method=section.method, **sound)})
    rules: list[_Rule] = [_whole] if len(sides) > 1 else []
    if rules and not plan.released:
        text = "The plan releases no column. Name some under quasi, sensitive or keep."
        mistakes += own_mistakes([Lack(text, *_RELEASED, "target")], faulty)
        faulty.add(("columns",))
    rules += [role_mistakes] if bound else []
    if "privacy" in sides:
        rules += [_privacy, _rules, _separated, _importance] if bound else [_privacy, _rules]
    if "fairness" in sides:
        rules += [_fairness, _weighed] if bound else [_fairness]
        rules += [_scope] if bound and not touches("fairness.columns", faulty) else []
    for mistake in own_mistakes((one for rule in rules for one in rule(plan)), faulty):
        mistakes.append(mistake)
        # Once a key is known to be absent, whatever else needs it says nothing new.
        if isinstance(mistake, Lack) and len(mistake.keys) == 1:
            faulty.add(tuple(mistake.keys[0].split(".")))
    return mistakes


def _whole(plan: Plan) -> Iterator[str]:
    if plan.model.model_fields_set and plan.target is None:
        yield Lack(
            "[model] has nothing to predict. Add a [target] section, or remove it.", "target"
        )
    if plan.target and plan.target.kind and "threshold" in plan.model.model_fields_set:
        yield plan.target.lacks_favorable("[model] threshold", "Remove the threshold")
    if plan.target and (plan.target.kind, plan.model.estimator) == ("number", "naive_bayes"):
        yield (
            '[model] estimator = "naive_bayes" cannot predict a number. Name "logistic", which is '
            'then linear, "boosting" or "forest".'
        )
    privacy, fairness = methods_of(plan)
    yield from budget_mistakes(plan) if privacy.spends_budget else ()
    if privacy.spends_budget and plan.limits:
        yield (
            "A limit decides from the original rows whether to publish, and ε does not cover that. "
            "Remove [limits] from a synthetic plan."
        )
    if privacy.spends_budget and fairness.searches:
        yield 'Mitiband searches on the original rows, outside ε. Use "reweigh".'
    yield from table_mistakes(plan)
    if plan.columns.person_codes and privacy.cells in ("separate", "drawn") and not plan.tables:
        yield "Person codes would link rows around this method's guarantee. Remove them."


def _refusals(about: Description, plan: Plan) -> Iterator[str]:
    for key, message in about.refuses.items():
        value: Any = reduce(lambda keys, name: keys.get(name, {}), key.split("."), plan.to_dict())
        if value not in ({}, []) and value is not False:
            yield message


def _privacy(plan: Plan) -> Iterator[str]:
    columns, (about, fairness) = plan.columns, methods_of(plan)
    taken = parameters_of(method_class("privacy", plan))
    if columns.quasi and plan.privacy is None:
        yield Lack(
            "The plan names quasi-identifiers and has no [privacy] section. Add one, such as "
            'method = "mondrian" with k = 10, or say method = "none" to release them as they are.',
            "privacy",
        )
    elif "hierarchies" not in taken and {*map(loose, columns.hierarchies)} - {
        *map(loose, leveled(plan))
    }:
        yield Lack(
            "[columns] hierarchies has no effect without a [privacy] method that uses them. "
            "Name one, or remove the hierarchies.",
            "privacy.method",
        )
    if plan.privacy is None or about.stage is None:
        return
    if columns.person and "person" not in taken:
        yield (
            f"[privacy] {plan.privacy.method!r} counts rows and not people, so it takes no "
            "[columns] person. Name a method that does."
        )
    if about.guarantee and (level := OPTIONS_FOR[about.guarantee][0]) not in plan.privacy.options:
        text = f"[privacy] needs {level}, as the guarantee is checked against it."
        yield Lack(text, f"privacy.{level}")
    if about.stage == "deidentify" and about.cells != "separate" and not columns.quasi:
        text = "[privacy] has nothing to protect. Name columns under [columns] quasi."
        yield Lack(text, "columns.quasi")
    if about.spends_budget and "relations" in plan.privacy.options:
        for mistake in relation_mistakes(plan.privacy.options["relations"], plan.released):
            yield Lack(f"[privacy] {mistake}", *_RELEASED, "target")
    yield from _diversity(plan)
    yield from _refusals(about, plan)
    yield from privacy_refusals(plan)
    if about.cells == "separate" and fairness.cells == "latent":
        yield "Anatomy publishes exact quasi-identifiers, so it takes no latent ones."


def _rules(plan: Plan) -> Iterator[str]:
    yield from rule_mistakes(plan)
    yield from rounding_mistakes(plan)
    taken = parameters_of(method_class("privacy", plan))
    if plan.privacy and rules_in_force(plan) and "rules" not in taken:
        yield f"[privacy] {plan.privacy.method!r} cannot keep [rules]. Name a method that does."


def _separated(plan: Plan) -> Iterator[str]:
    tied = (*plan.protected, plan.target and plan.target.column)
    for name in plan.columns.sensitive if methods_of(plan).privacy.cells == "separate" else ():
        if name in tied:
            yield (
                f"Anatomy takes {name!r} away from its row, so it cannot be the target or "
                "protected too."
            )


def _importance(plan: Plan) -> Iterator[str]:
    if plan.privacy and isinstance(given := plan.privacy.options.get("importance"), dict):
        for mistake in importance_mistakes(given, plan.columns.quasi):
            yield Lack(f"[privacy] {mistake}", "columns.quasi")


def _diversity(plan: Plan) -> Iterator[str]:
    if asks_for_diversity(plan) and not plan.columns.sensitive:
        text = "l and t protect sensitive columns. Name one under [columns] sensitive."
        yield Lack(text, "columns.sensitive")


def _fairness(plan: Plan) -> Iterator[str]:
    about = methods_of(plan).fairness
    if plan.fairness is None or about.stage is None:
        return
    yield from _refusals(about, plan)
    yield from fairness_refusals(plan)
    any_target = about.stage in _FOR_ANY_TARGET and not about.searches
    if plan.target and plan.target.kind and not any_target:
        method = f"[fairness] {plan.fairness.method!r}"
        yield plan.target.lacks_favorable(method, 'Use "reweigh" or a sanitizer')
    for section in ("target", "protected"):
        if not getattr(plan, section):
            yield Lack(f"[fairness] {plan.fairness.method!r} needs a [{section}] section.", section)
    for name in _published(plan) if about.stage == "weigh" else ():
        if folded(name) == planned_weights(plan).casefold():
            yield (
                f"The release has a column {name!r}, and the weights need that name. Give them "
                'another, such as [fairness] weight_column = "training_weight".'
            )


def _published(plan: Plan) -> Iterator[str]:
    yield from (*plan.released, *plan.columns.design)
    if plan.columns.person and (plan.columns.person_codes or planned_weights(plan) != WEIGHT):
        yield plan.columns.person
    if methods_of(plan).privacy.cells == "separate":
        yield CLASS


def _weighed(plan: Plan) -> Iterator[str]:
    other = ', or use [fairness] method = "resample"'
    for name in plan.protected if methods_of(plan).fairness.stage == "weigh" else ():
        if name not in plan.released:
            yield Lack(
                f"The protected column {name!r} is withheld, and weights would give it away. "
                f"Release it under [columns]{other * (not plan.columns.survey_weight)}.",
                *_RELEASED,
                "protected",
            )


def _scope(plan: Plan) -> Iterator[str]:
    about = methods_of(plan).fairness
    if plan.fairness is None or about.stage != "sanitize":
        return
    allowed, method = nameable(plan), plan.fairness.method
    wrong = [name for name in plan.fairness.options.get("columns", ()) if name not in allowed]
    for name in wrong:
        fixed = name in plan.released or name in plan.protected
        why = "is the target or protected" if fixed else "the plan does not release"
        text = f"[fairness] columns names {name!r}, which {why}, so it cannot be sanitized. "
        yield text + "Remove it." if fixed else Lack(text + suggest(name, allowed), *_RELEASED)
    if not (scope := in_scope(plan)) and not wrong:
        yield Lack(
            f"[fairness] {method!r} has no column to change. Release one that is neither the "
            "target nor protected, and name it in [fairness] columns.",
            *_RELEASED,
        )
    for name in scope if about.cells == "latent" else ():
        if name in plan.columns.hierarchies and name not in leveled(plan):
            yield (
                f"{method!r} replaces {name!r}, so its hierarchy cannot apply. Remove the "
                "hierarchy, or leave the column out of [fairness] columns."
            )
        if (rules := rules_in_force(plan)) and name in rules.columns:
            yield (
                f"{method!r} replaces {name!r}, so [rules] cannot be checked on it. Leave it out "
                "of [fairness] columns."
            )
        if name in guarded_by(plan):
            yield (
                f"{method!r} would encode the sensitive column {name!r}, where l and t cannot "
                "protect it. Leave it out of [fairness] columns."
            )
