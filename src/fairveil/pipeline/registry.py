"""The methods that a plan can name: fairveil's own, registered ones, and installed ones."""

from __future__ import annotations

import inspect
import pkgutil
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.metadata import EntryPoints, entry_points
from typing import Any, Literal

from fairveil.description import NO_METHOD, Description, Methods
from fairveil.errors import InputError, suggest
from fairveil.fairness.relabeling.estimator import Relabeling
from fairveil.fairness.resampling import Resampling
from fairveil.fairness.sanitizers.base import Sanitizer
from fairveil.fairness.weigher import Weigher
from fairveil.plan import Plan
from fairveil.privacy.base import Deidentifier

Side = Literal["privacy", "fairness"]

METHODS: dict[Side, dict[str, str]] = {
    "privacy": {
        "mondrian": "fairveil.privacy.mondrian:Mondrian",
        "bands": "fairveil.privacy.bands:Bands",
        "microaggregation": "fairveil.privacy.microaggregation:Microaggregation",
        "anatomy": "fairveil.privacy.anatomy:Anatomy",
        "synthetic": "fairveil.privacy.synthetic:Synthetic",
        "trees": "fairveil.privacy.trees:Trees",
    },
    "fairness": {
        "reweigh": "fairveil.fairness.reweighing:Reweighing",
        "resample": "fairveil.fairness.resampling:Resampling",
        "mitiband": "fairveil.fairness.searched:SearchedWeights",
        "relabel": "fairveil.fairness.relabeling.estimator:Relabeling",
        "repair": "fairveil.fairness.sanitizers.repair:Repair",
        "transport": "fairveil.fairness.sanitizers.transport:Transport",
        "gansan": "fairveil.fairness.sanitizers.gansan:GANSan",
        "laftr": "fairveil.fairness.sanitizers.laftr:LAFTR",
    },
}
NONE = "none"
ENTRY_POINTS = "fairveil.methods"

# What `assess` takes where the plan names nothing that it can sweep.
DEFAULT_PRIVACY, DEFAULT_WEIGHER, DEFAULT_UNWEIGHTED = "mondrian", "reweigh", "resample"

# These lists never grow: a name that a user has taken wins over a method that is added later.
_RESERVED: dict[Side, tuple[str, ...]] = {
    "privacy": (NONE, "dp", "mondrian", "bands", "microaggregation", "anatomy", "synthetic"),
    "fairness": (NONE, "reweigh", "resample", "mitiband", "repair", "transport", "gansan", "laftr"),
}
_BASES: dict[type, tuple[Side, tuple[str, ...]]] = {
    Deidentifier: ("privacy", ("synthesize", "deidentify")),
    Sanitizer: ("fairness", ("sanitize",)),
    Weigher: ("fairness", ("weigh",)),
    Resampling: ("fairness", ("resample",)),
    Relabeling: ("fairness", ("relabel",)),
}
# A guarantee is checked and worded from these options, so a method that claims it must take them.
# The first is its level, which the plan must state.
OPTIONS_FOR = {
    "k-anonymity": ("k", "quasi"),
    "l-diversity": ("l", "sensitive"),
    "differential privacy": ("epsilon", "delta", "rows_per_person"),
}

_registered: dict[tuple[Side, str], type] = {}


def register(name: str, method: type) -> None:
    """Let plans, `assess` and `tune` name a method of your own, until this process ends.

    To make it known to the command as well, list it in your package's entry points, under the
    group `fairveil.methods`.

    Parameters
    ----------
    name : str
        What a plan gives as its `method`: lower-case letters, digits, - and _.
    method : class
        A subclass of `privacy.Deidentifier`, `fairness.Sanitizer`, `fairness.Weigher`,
        `fairness.Resampling` or `fairness.Relabeling`.

    Examples
    --------
    >>> import fairveil
    >>> class Even(fairveil.fairness.Weigher):
    ...     def weigh(self, counts):
    ...         return (counts.to_numpy().mean() / counts) ** self.strength
    >>> fairveil.register("even", Even)
    """
    _registered[_side_of(name, method), name] = method


@contextmanager
def registered(name: str, method: type) -> Iterator[Side]:
    """`register`, for the length of a block."""
    side = _side_of(name, method)
    before, _registered[side, name] = _registered.get((side, name)), method
    try:
        yield side
    finally:
        del _registered[side, name]
        _registered.update({(side, name): before} if before else {})


def _side_of(name: str, method: Any) -> Side:
    """Refuses a class that the run could not use, or could not describe truly."""
    base = next((b for b in _BASES if isinstance(method, type) and issubclass(method, b)), None)
    if base is None:
        raise InputError(
            "A method should be a class made from fairveil.privacy.Deidentifier, "
            "or from Sanitizer, Weigher, Resampling or Relabeling in fairveil.fairness."
        )
    if not (isinstance(name, str) and re.fullmatch("[a-z][a-z0-9_-]*", name)):
        raise InputError("A method's name should be lower-case letters, digits, - and _.")
    (side, stages), about = _BASES[base], method.description
    if not (isinstance(about, Description) and about.stage in stages):
        raise InputError(
            f"{method.__name__}.description should be a fairveil.Description of the stage "
            f"{' or '.join(map(repr, stages))}."
        )
    if about.regional and side == "privacy" and not hasattr(method, "_locate"):
        raise InputError("A cluster cuts its regions by Mondrian. Subclass it, or drop regional.")
    if about.stage == "deidentify" and not hasattr(method, "transform"):
        raise InputError(f"{method.__name__} needs a transform, for the rows that are held out.")
    for key in about.refuses:
        if (section := key.split(".")[0]) not in Plan.model_fields:
            raise InputError(
                f"{method.__name__} refuses {key!r}, and a plan has no [{section}]. "
                + suggest(section, Plan.model_fields)
            )
    _check_parameters(method, base)
    if name in _RESERVED[side]:
        raise InputError(f"{name!r} is one of fairveil's own methods. Choose another name.")
    return side


def _check_parameters(method: Any, base: type) -> None:
    about, taken = method.description, inspect.signature(method).parameters
    init = f"{method.__name__}.__init__"
    if any(one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in taken.values()):
        raise InputError(f"{init} should name each of its parameters, with no * or **.")
    needed = [*inspect.signature(base).parameters, *OPTIONS_FOR.get(str(about.guarantee), ())]
    if lacking := [one for one in needed if one not in (*taken, "weight_column")]:
        raise InputError(f"{init} should take {', '.join(lacking)} too.")
    if about.cells == "drawn" and (levels := [one for one in "lct" if one in taken]):
        raise InputError(
            f"{init} takes {levels[0]}, which a recipient would read as a guarantee that drawn "
            "rows do not have. Rename it."
        )


def is_built_in(method: type) -> bool:
    return method.__module__.startswith("fairveil.")


def with_registered(task: Callable[..., Any]) -> Callable[..., Any]:
    """`task`, for a worker process, which has not seen this one's calls of `register`."""
    return partial(_after_registering, dict(_registered), task)


def _after_registering(
    methods: dict[tuple[Side, str], type], task: Callable[..., Any], *arguments: Any
) -> Any:
    _registered.update(methods)
    return task(*arguments)


@cache
def _installed() -> EntryPoints:
    return entry_points(group=ENTRY_POINTS)


def _find(side: Side, name: str) -> Any:
    if (side, name) in _registered:
        return _registered[side, name]
    for entry in () if name in _RESERVED[side] else _installed().select(name=name):
        try:
            method = entry.load()
        except Exception as error:
            raise InputError(
                f"The installed method {name!r} cannot be loaded from {entry.value}: "
                f"{type(error).__name__}: {error}"
            ) from None
        if _side_of(name, method) == side:
            return method
    return pkgutil.resolve_name(METHODS[side][name]) if name in METHODS[side] else None


def names_of(side: Side) -> list[str]:
    """An installed method that is broken is left out. It raises its error once it is named."""
    names = [*METHODS[side], *(name for of, name in _registered if of == side)]
    for name in sorted(_installed().names):
        with suppress(InputError):
            names += [name] * (_find(side, name) is not None)
    return list(dict.fromkeys(names))


def method_class(side: Side, plan: Plan) -> Any:
    """The estimator class that the plan names, or None for no method."""
    section = getattr(plan, side)
    if section is None or section.method == NONE:
        return None
    if (method := _find(side, section.method)) is None:
        raise InputError(
            f"[{side}] method {section.method!r} is unknown. "
            + suggest(section.method, [*names_of(side), NONE])
        )
    return method


def methods_of(plan: Plan) -> Methods:
    """An unknown mitigation counts as none, since jobs that do not run it must take the plan."""
    privacy = method_class("privacy", plan)
    fairness = plan.fairness and _find("fairness", plan.fairness.method)
    return Methods(*(method.description if method else NO_METHOD for method in (privacy, fairness)))
