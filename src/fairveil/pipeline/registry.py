"""The methods that a plan can name, and how each is built from its section.

A method's options are the parameters of its constructor, less those that the line supplies.
"""

from __future__ import annotations

import importlib
import inspect
import re
import typing
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from fairveil.errors import InputError, suggest
from fairveil.fairness.sanitizers.base import Sanitizer
from fairveil.pipeline.source import Source
from fairveil.plan import Plan

Side = Literal["privacy", "fairness"]

METHODS: dict[Side, dict[str, str]] = {
    "privacy": {
        "mondrian": "fairveil.privacy.mondrian:Mondrian",
        "bands": "fairveil.privacy.bands:Bands",
        "microaggregation": "fairveil.privacy.microaggregation:Microaggregation",
        "anatomy": "fairveil.privacy.anatomy:Anatomy",
        "synthetic": "fairveil.privacy.synthetic:Synthetic",
    },
    "fairness": {
        "reweigh": "fairveil.fairness.reweighing:Reweighing",
        "resample": "fairveil.fairness.resampling:Resampling",
        "mitiband": "fairveil.fairness.searched:SearchedWeights",
        "repair": "fairveil.fairness.sanitizers.repair:Repair",
        "transport": "fairveil.fairness.sanitizers.transport:Transport",
        "gansan": "fairveil.fairness.sanitizers.gansan:GANSan",
        "laftr": "fairveil.fairness.sanitizers.laftr:LAFTR",
    },
}

SUPPLIED: dict[str, Callable[[Source], Any]] = {
    "quasi": lambda source: source.plan.columns.quasi,
    "sensitive": lambda source: source.plan.columns.sensitive,
    "person": lambda source: source.plan.columns.person,
    "domains": lambda source: source.plan.to_dict().get("domains", {}),
    "hierarchies": lambda source: source.hierarchies,
    "labels": lambda source: source.labels,
    "protected": lambda source: source.plan.protected,
    "target": lambda source: source.plan.target,
}
_SEED = "random_state"

# This list never grows: a name that a user has registered wins over a method that is added later.
_RESERVED = ("none", "reweigh", "resample", "mitiband", "repair", "transport", "gansan", "laftr")
_registered: dict[str, type[Sanitizer]] = {}


def register(name: str, method: type[Sanitizer]) -> None:
    """Let plans, `assess` and `tune` name a sanitizer of your own, until this process ends."""
    if not (isinstance(method, type) and issubclass(method, Sanitizer)):
        raise InputError("A method should be a class made from fairveil.fairness.Sanitizer.")
    if not (isinstance(name, str) and re.fullmatch("[a-z][a-z0-9_-]*", name)):
        raise InputError("A method's name should be lower-case letters, digits, - and _.")
    taken = inspect.signature(method).parameters
    if lacking := [one for one in inspect.signature(Sanitizer).parameters if one not in taken]:
        raise InputError(f"{method.__name__}.__init__ should take {', '.join(lacking)} too.")
    if name in _RESERVED:
        raise InputError(f"{name!r} is one of fairveil's own methods. Choose another name.")
    _registered[name] = method


def with_registered(task: Callable[..., Any]) -> Callable[..., Any]:
    """`task`, for a worker process, which has not seen this one's calls of `register`."""
    return partial(_after_registering, dict(_registered), task)


def _after_registering(
    methods: dict[str, type[Sanitizer]], task: Callable[..., Any], *arguments: Any
) -> Any:
    _registered.update(methods)
    return task(*arguments)


def names_of(side: Side) -> list[str]:
    return list(METHODS[side] | (_registered if side == "fairness" else {}))


def method_class(side: Side, plan: Plan) -> Any:
    """The estimator class that the plan names, or None for no method."""
    section = getattr(plan, side)
    if section is None or section.method == "none":
        return None
    if section.method not in names_of(side):
        raise InputError(
            f"[{side}] method {section.method!r} is unknown. "
            + suggest(section.method, [*names_of(side), "none"])
        )
    if side == "fairness" and section.method in _registered:
        return _registered[section.method]
    module, _, name = METHODS[side][section.method].partition(":")
    return getattr(importlib.import_module(module), name)


def guarantee_of(plan: Plan) -> str | None:
    method = method_class("privacy", plan)
    return method.guarantee if method else None


def options_of(method: Any) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(method).parameters if method else {}
    return {name: p for name, p in parameters.items() if name not in (*SUPPLIED, _SEED)}


def check_options(side: Side, plan: Plan) -> None:
    section = getattr(plan, side)
    if section is None:
        return
    method = method_class(side, plan)
    allowed = options_of(method)
    hints = typing.get_type_hints(method.__init__) if method else {}
    for name, value in section.options.items():
        if name not in allowed:
            fix = suggest(name, allowed) if allowed else "Remove it, or name a method."
            raise InputError(f"[{side}] {name} is not an option of {section.method!r}. {fix}")
        try:
            TypeAdapter(hints.get(name, Any)).validate_python(value, strict=True)
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Input ")
            raise InputError(f"[{side}] {name} {reason}.") from None
    for name, parameter in allowed.items():
        if parameter.default is parameter.empty and name not in section.options:
            raise InputError(f"[{side}] needs {name} for {section.method!r}; it has no default.")


def build(side: Side, source: Source, seed: int) -> Any:
    """The plan's estimator for this side, not yet fitted, or None."""
    method = method_class(side, source.plan)
    if method is None:
        return None
    wanted = inspect.signature(method).parameters
    supplied = {name: supply(source) for name, supply in SUPPLIED.items() if name in wanted}
    if _SEED in wanted:
        # What a privacy method draws must stay secret, and a seed is easy to guess. But under ε,
        # draws that follow the digest would tell two neighbouring tables apart.
        secret = side == "privacy" and method.guarantee != "differential privacy"
        supplied[_SEED] = (seed + source.digest) % 2**63 if secret else seed
    return method(**supplied, **getattr(source.plan, side).options)
