"""Lists what users can rely on, a line each. To add to the promises, run this file."""

import ast
import dataclasses
import importlib.util
import inspect
import re
import typing
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

import typer

import fairveil
from fairveil import cli
from fairveil.datasets.dataset import Dataset
from fairveil.evaluation.limits import METRICS
from fairveil.findings import Check
from fairveil.jobs.assess import Assessment
from fairveil.jobs.releasing.folder import Release
from fairveil.jobs.releasing.on_cluster import ClusterRelease
from fairveil.jobs.tune import Tuning
from fairveil.pipeline.options import options_of
from fairveil.pipeline.registry import METHODS, method_class
from fairveil.privacy.synthetic.records import Spend
from fairveil.report.report import _FORMS, Report

PROMISED = Path(__file__).with_name("surface.txt")
FORMS = {resolve_name(f"fairveil.{name}"): form for name, form in _FORMS.items()}
MODULES = [
    importlib.import_module(name)
    for part in ("", ".privacy", ".fairness", ".search", ".datasets", ".testing")
    if importlib.util.find_spec(name := f"fairveil{part}")
]

# Users are handed these and never import them, so a class may be renamed, but not its title here.
RETURNED = {
    Assessment: "Assessment",
    Check: "Check",
    ClusterRelease: "ClusterRelease",
    Dataset: "Dataset",
    Release: "Release",
    Report: "Report",
    Spend: "Spend",
    Tuning: "Tuning",
}
# The attributes that the manual names, for a class and its subclasses. An estimator's parameters
# are public too, and so are the fitted attributes that its docstring names.
ATTRIBUTES = {
    Assessment: ("report", "results"),
    Check: ("asked", "code", "columns", "found", "name"),
    ClusterRelease: ("report",),
    Dataset: ("credit", "plan", "plan_text", "table"),
    Release: ("data", "key", "report", "sensitive", "tables"),
    Spend: ("detail", "rho", "step"),
    Tuning: ("frontier", "plan", "report", "trials"),
    fairveil.GuaranteeError: ("checks", "report"),
    fairveil.fairness.Sanitizer: ("columns_",),
    object: ("description", "notes_"),
}
BASES = {
    *("BaseEstimator", "Deidentifier", "Sanitizer", "Weigher"),
    *("Exception", "FairveilError", "Mapping", "ValueError"),
}
# Of the methods that a class has from scikit-learn, these are promised.
INHERITED = {"fit_transform", "get_params", "score", "set_output", "set_params"}
SPECIAL = {"__getitem__", "__iter__", "__len__", "__repr__", "_repr_html_"}


def _default(parameter):
    return "" if parameter.default is parameter.empty else f" = {parameter.default!r}"


def _parameters(title, function, *, gathering=True):
    """The line `needs` changes with a new parameter that has no default, as that breaks callers."""
    listed = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    named = [one for one in listed if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    for place, one in enumerate(listed if gathering else named):
        position = f" at {place}" * (one.kind is one.POSITIONAL_OR_KEYWORD)
        yield f"{title}: {one.name}{position}{_default(one)}"
    needed = sorted(one.name for one in named if one.default is one.empty)
    yield f"{title} needs {', '.join(needed) or 'nothing'}"


def _ours(cls):
    return [base for base in cls.__mro__ if base.__module__.partition(".")[0] == "fairveil"]


@cache
def _assigned(cls):
    """What its methods set on `self`. Reading the source spares fitting every estimator."""
    return {
        node.attr
        for node in ast.walk(ast.parse(inspect.getsource(cls)))
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and ast.unparse(node.value) == "self"
    }


def _attributes(title, cls, parameters):
    named = {name for base, names in ATTRIBUTES.items() if issubclass(cls, base) for name in names}
    held = {name for name in dir(cls) if not callable(getattr(cls, name, None))}
    held |= {*getattr(cls, "__dataclass_fields__", ())}
    for base in _ours(cls):
        named |= {*re.findall(r"\b[a-z]\w*_\b", base.__doc__ or "")}
        held |= _assigned(base)
    return (f"{title}.{name}" for name in (named | {*parameters}) & held)


def _methods(title, cls):
    ours = {name for base in _ours(cls) for name in vars(base)}
    for name in ours | INHERITED:
        method, called = getattr(cls, name, None), f"{title}.{name}()"
        # scikit-learn writes the `set_*_request` methods into each subclass.
        if not inspect.isroutine(method) or re.fullmatch(r"set_\w+_request", name):
            continue
        if name in SPECIAL and issubclass(cls, tuple(RETURNED)):
            yield called
        elif not name.startswith("_"):
            yield called
            yield from _parameters(called, method, gathering=name in ours)
            if isinstance(inspect.getattr_static(cls, name), classmethod | staticmethod):
                yield f"{called} is called on the class"


def _members(title, cls, parameters=()):
    yield from (f"{title} extends {b.__name__}" for b in cls.__mro__[1:] if b.__name__ in BASES)
    yield from _attributes(title, cls, parameters)
    yield from _methods(title, cls)


def _function(title, function):
    yield from _parameters(title, function)
    result = typing.get_type_hints(function).get("return")
    for one in typing.get_args(result) or [result]:
        if one in RETURNED:
            yield f"{title} returns {RETURNED[one]}"


def library():
    for module in MODULES:
        for name in module.__all__:
            thing, title = getattr(module, name), f"{module.__name__}.{name}"
            yield title
            if inspect.isfunction(thing):
                yield from _function(title, thing)
            elif not inspect.isclass(thing):
                continue
            elif thing is fairveil.Plan or issubclass(thing, Exception):
                yield from _members(title, thing)
            else:
                yield from _parameters(title, thing)
                yield from _members(title, thing, inspect.signature(thing).parameters)
    for cls, title in RETURNED.items():
        yield from _members(title, cls)


def commands():
    for name, command in typer.main.get_command(cli.app).commands.items():
        for option in command.params:
            yield from (f"fairveil {name} {flag}" for flag in option.opts + option.secondary_opts)


def plans():
    schema = fairveil.Plan.model_json_schema()
    for section, about in {"Plan": schema, **schema["$defs"]}.items():
        yield from (f"plan {section}: {key}" for key in about.get("properties", ()))
    for side, names in METHODS.items():
        for name in names:
            method = method_class(
                side, fairveil.Plan.from_dict({"columns": {}, side: {"method": name}})
            )
            yield from (f"plan {name}: {o.name}{_default(o)}" for o in options_of(method).values())
    yield from (f"plan limits: {name}" for name in METRICS)


def _keys(path, hint, within=()):
    """The JSON paths under `path`. `[]` is any item of a list, and `*` any key of a mapping."""
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if dataclasses.is_dataclass(hint):
        hints = typing.get_type_hints(hint)
        for field in dataclasses.fields(hint) if hint not in within else ():
            if field.metadata.get("json", True):
                yield f"{path}.{field.name}"
                yield from _keys(f"{path}.{field.name}", hints[field.name], (*within, hint))
    elif inspect.isclass(origin) and issubclass(origin, Mapping):
        yield from _keys(f"{path}.*", inner[1], within)
    else:
        step = "[]" * (inspect.isclass(origin) and issubclass(origin, Sequence))
        for one in inner:
            yield from _keys(path + step, one, within)


def reports():
    """A record's fields are its JSON keys, in every place where the record is used."""
    for record, form in FORMS.items():
        yield from _keys(f"report {form.kind}", record)


def offered():
    return {*library(), *commands(), *plans(), *reports()}


def promised():
    return {*PROMISED.read_text("utf-8").splitlines()}


if __name__ == "__main__":
    PROMISED.write_text("\n".join(sorted(promised() | offered())) + "\n", "utf-8")
