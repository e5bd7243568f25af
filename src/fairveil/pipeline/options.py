"""Builds a method from its section of the plan.

A method's options are the parameters of its constructor, less those that the run supplies.
"""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from fairveil.errors import mistakes_of, nearest, refuse, suggest
from fairveil.fairness.weigher import Weigher
from fairveil.pipeline.registry import OPTIONS_FOR, Side, method_class
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.plan.mistakes import Key, Lack, own_mistakes
from fairveil.privacy.treatments.domains import treated_domains


def domains_of_treated(source: Source) -> dict[str, Any]:
    given = source.plan.to_dict().get("domains", {})
    return source.domains or treated_domains(given, source.treatments)


SUPPLIED: dict[str, Callable[[Source], Any]] = {
    "quasi": lambda source: list(source.plan.columns.quasi),
    "sensitive": lambda source: list(source.plan.columns.sensitive),
    "person": lambda source: source.plan.columns.person,
    "domains": domains_of_treated,
    "hierarchies": lambda source: source.hierarchies,
    "labels": lambda source: source.labels,
    "protected": lambda source: source.plan.protected,
    "target": lambda source: source.plan.target,
}
# Only at one stage, since other methods have options of their own by these names.
_AT_STAGE: dict[str | None, dict[str, Callable[[Source], Any]]] = {
    "synthesize": {
        "rules": lambda source: source.plan.to_dict().get("rules"),
        "analyses": lambda source: source.plan.to_dict().get("analyses"),
    },
    "relabel": {
        "limits": lambda source: dict(source.plan.limits),
        "threshold": lambda source: fixed_threshold(source.plan),
    },
}
_SEED, _WEIGHTS = "random_state", "weight_column"


def fixed_threshold(plan: Plan) -> float:
    """A recipient is given a table and no model, so a tuned mitigation aims at a fixed one."""
    return 0.5 if isinstance(plan.model.threshold, str) else plan.model.threshold


def _supplied_to(method: Any) -> dict[str, Callable[[Source], Any]]:
    stage = method.description.stage if method else None
    return SUPPLIED | _AT_STAGE.get(stage, {})


def parameters_of(method: Any) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(method).parameters) if method else {}


def options_of(method: Any) -> dict[str, inspect.Parameter]:
    taken = parameters_of(method)
    if method and issubclass(method, Weigher):
        # The base names the column, so a subclass's `__init__` need not know of it.
        taken.setdefault(_WEIGHTS, parameters_of(Weigher)[_WEIGHTS])
    return {n: p for n, p in taken.items() if n not in (*_supplied_to(method), _SEED)}


def loss_options(plan: Plan, name: str) -> dict[str, Any]:
    """The plan's options on what to lose, for another privacy method that takes them too."""
    own = plan.privacy.options if plan.privacy else {}
    taken = options_of(method_class("privacy", plan.changed(privacy={"method": name})))
    return {key: own[key] for key in ("refine", "importance") if key in own and key in taken}


def budget_terms(plan: Plan) -> dict[str, Any] | None:
    """The options in which differential privacy is stated: the plan's, or else the defaults."""
    method = method_class("privacy", plan)
    if not (plan.privacy and method and method.description.spends_budget):
        return None
    options, given = options_of(method), plan.privacy.options
    terms = OPTIONS_FOR["differential privacy"]
    return {name: given.get(name, options[name].default) for name in terms}


def asks_for_diversity(plan: Plan) -> bool:
    return bool(plan.privacy and {"l", "t"} & plan.privacy.options.keys())


def guarded_by(plan: Plan) -> list[str]:
    """The columns that l and t cover."""
    return plan.columns.sensitive if asks_for_diversity(plan) else []


def check_options(side: Side, plan: Plan) -> None:
    refuse(option_mistakes(side, plan)[0])


def option_mistakes(side: Side, plan: Plan) -> tuple[list[str], set[Key]]:
    """The mistakes in a method's section, and the keys that they leave in doubt."""
    section = getattr(plan, side)
    if section is None:
        return [], set()
    if mistakes := mistakes_of(method_class, side, plan):
        return mistakes, {(side,)}
    method, faulty = method_class(side, plan), set[Key]()
    allowed = options_of(method)
    for name, value in section.options.items():
        if name not in allowed:
            fix = suggest(name, allowed) if allowed else "Remove it, or name a method."
            mistakes.append(f"[{side}] {name} is not an option of {section.method!r}. {fix}")
            faulty |= {(side, name), (side, nearest(name, allowed) or name)}
            continue
        try:
            _type_of(method, name).validate_python(value, strict=True)
        except ValidationError as error:
            mistakes.append(f"[{side}] {name} {error.errors()[0]['msg'].removeprefix('Input ')}.")
            faulty.add((side, name))
    for name, parameter in allowed.items():
        if parameter.default is parameter.empty and name not in section.options:
            text = f"[{side}] needs {name} for {section.method!r}; it has no default."
            mistakes += own_mistakes([Lack(text, f"{side}.{name}")], faulty)
            faulty.add((side, name))
    return mistakes, faulty


def _type_of(method: Any, name: str) -> TypeAdapter[Any]:
    """An option goes unchecked where its hint is imported for type checkers only, or is exotic."""
    init = inspect.unwrap(method.__init__)
    alone = SimpleNamespace(__annotations__={name: inspect.get_annotations(init).get(name, Any)})
    try:
        return TypeAdapter(typing.get_type_hints(alone, init.__globals__)[name])
    except (NameError, PydanticUserError):
        return TypeAdapter(Any)


def build(side: Side, source: Source, seed: int) -> Any:
    """The plan's estimator for this side, not yet fitted."""
    method = method_class(side, source.plan)
    wanted = parameters_of(method)
    supplied = {n: supply(source) for n, supply in _supplied_to(method).items() if n in wanted}
    if _SEED in wanted:
        # What a privacy method draws must stay secret, and a seed is easy to guess. But under ε,
        # draws that follow the digest would tell two neighbouring tables apart.
        secret = side == "privacy" and not method.description.spends_budget
        supplied[_SEED] = (seed + source.digest) % 2**63 if secret else seed
    options = getattr(source.plan, side).options
    built = method(**supplied, **{n: v for n, v in options.items() if n != _WEIGHTS or n in wanted})
    if _WEIGHTS in options:
        built.weight_column = options[_WEIGHTS]
    return built
